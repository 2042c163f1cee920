// The parts of the API that only the guests' pages use. /openapi.json documents the fields.

interface DepositTerms {
  amount: number; currency: string; decimals: number; no_show_fee: boolean; refunds: { seconds_before: number; percent: number }[];
}

interface GuestDeposit {
  state: "due" | "paid" | "kept" | "expired" | "cancelled"; terms: DepositTerms; payments: string[];
  expires_at?: string; refundable?: number; refund?: number;
}

interface DayOfTimes {
  date: string; times: string[]; full: string[]; deposit?: DepositTerms; other_days: { date: string; times: string[] }[];
}

interface Door { today: string; largest_online_party?: number }
interface Party { online?: boolean; trouble?: "closed"; deposit?: GuestDeposit }
interface Visit { till?: Till; booking_link?: string }
