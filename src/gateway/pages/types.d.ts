// The parts of the API that the pages use. /openapi.json documents the fields.

interface Problem { status: number; code: string; detail: string; outcome?: Outcome }
interface Outcome { type: string; table_id?: string; warning?: string; seats?: string[]; quantity?: number; nights?: string[]; flight_id?: string }
interface Welcome { link: string; outcome: Outcome }
interface Wait { wait_seconds: number; min_wait_seconds: number; max_wait_seconds: number }
interface Prospect { position: number; quote?: Wait }

type Language = "en" | "de" | "es" | "fr" | "it";
type Ending = "left" | "removed" | "lapsed" | "closed" | "timed_out" | "finished" | "cancelled" | "no_show";

interface Door {
  name: string | null; timezone: string; mode: string; paused: boolean; line_paused: boolean;
  largest_party: number; features: string[];
  closed: boolean; opens_at?: string; refuses_joins: boolean; language: Language; consents: Record<Language, string>;
}

interface Party {
  party_id: string; name?: string; size: number; needs: string[]; stage: string; since: string; booked: boolean;
  texts: string; position?: number; quote?: Wait; table_id?: string; expires_at?: string; confirmed?: boolean;
  awaits_host?: boolean; left_because?: Ending; can_put_back?: boolean; starts_at?: string; ends_at?: string; moved_from?: string;
  ahead?: number; hold_lapsed?: boolean; offer_withdrawn?: boolean; private?: boolean; phone?: string;
}

interface Visit { restaurant: Door; party: Party }

interface Show {
  cinema_id: string; cinema: string; timezone: string; show_id: string; movie_id: string; title: string; starts_at: string; ends_at: string;
  screen_id?: string; currency: string; decimals: number; seats_left: number; state: string; sales_open_at?: string; has_waiting_room?: boolean;
}

interface Seat { name: string; across: number; seat_type: string; taken: boolean; blocked?: boolean; pair?: string }
interface SeatChanges { taken: string[]; freed: string[]; seats_left: number }
interface RefundTier { seconds_before: number; percent: number }

interface SeatMap {
  show: Show; max_seats: number; max_tickets?: number; hold_seconds: number; prices: Record<string, number>; refunds: RefundTier[];
  rows: Seat[][]; row_names: string[]; consent: string; has_till: boolean;
}

interface ShowTickets { show: Show; seats: string[]; quantity: number; prices: number[]; waived: number[]; admitted: boolean[]; refund_percent: number }

interface Account {
  booking_id: string; state: string; expires_at: string; amount: number; currency: string; decimals: number; due?: number;
  payments: string[]; decline_reason?: string; tender?: string; refund?: number; owed_at_counter?: number; owed_by_terminal?: number;
  fee_kept?: number; refundable?: number; refunds: RefundTier[]; phone_ending?: string;
}

interface Booking extends Account { tickets: ShowTickets[] }

interface QueueTurn {
  state: string; ahead?: number; wait_seconds?: number; sales_open_at?: string; until?: string; poll_seconds: number; seats_left: number;
}

interface Till { provider: string; publishable_key?: string; account?: string | null }
interface Purchase<B = Booking> { booking: B; till: Till | null; ticket?: { code: string; qr: { size: number; path: string } } }

type Child = Node | string | false | null | undefined | Child[];

interface StripeCard { mount(place: Element): void }

interface StripeClient {
  elements(): { create(kind: "card"): StripeCard };
  createPaymentMethod(how: { type: "card"; card: StripeCard }): Promise<{ paymentMethod?: { id: string }; error?: { message: string } }>;
  handleNextAction(how: { clientSecret: string }): Promise<{ error?: { type?: string; code?: string } } | undefined>;
}

interface Window { Stripe?: (key: string, options: { stripeAccount?: string }) => StripeClient }

interface KeyHolder { name: string; chain: string; role: "system" | "manager" | "host" | "counter" | "usher" | "analyst"; venues?: string[]; expires_at?: string }
