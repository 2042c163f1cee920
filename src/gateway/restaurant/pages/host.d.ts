// The parts of the API that only the host stand uses. /openapi.json documents the fields.

interface StaffDoor {
  name: string | null; timezone: string; mode: string; paused: boolean; line_paused: boolean; largest_party: number;
  features: string[]; closed: boolean; opens_at?: string; refuses_joins: boolean; language: string;
  consents: Record<string, string>; largest_online_party?: number;
}

interface StaffParty {
  party_id: string; name?: string; size: number; needs: string[]; stage: string; since: string; booked: boolean;
  texts: string; position?: number; quote?: Wait; first_quote?: Wait; table_id?: string; table_ids?: string[];
  expires_at?: string; confirmed?: boolean; suggested_table?: string; awaits_host?: boolean; hold_lapsed?: boolean;
  left_because?: string; can_put_back?: boolean; starts_at?: string; ends_at?: string; private?: boolean;
  notes?: string; tags?: string[]; message?: { text: string; at: string }; trouble?: string;
  link_stamp?: number; assignment_id?: string; deposit?: StaffDeposit;
}

interface StaffDeposit {
  booking_id: string; state: string; expires_at?: string; refundable?: number; refund?: number; payments: string[];
  terms: { amount: number; currency: string; decimals: number; no_show_fee: boolean };
}

interface FloorTable {
  table_id: string; capacity: number; state: string; blocked: boolean; features?: string[]; x?: number; y?: number;
  party?: StaffParty; reserved_at?: string; reserved_for?: string; blocked_until?: string; kept_for?: string;
}

interface TableGroup { table_id: string; table_ids: string[]; capacity: number }

interface QuarterFigures {
  from: string; joined: number; covers: number; walked_away: number; no_shows: number; lapsed: number;
  waits: number; waited_seconds: number; quotes: number; quoted_seconds: number;
}

interface StandView {
  restaurant: StaffDoor; join_link: string; today: string; floor: FloorTable[]; groups: TableGroup[];
  reservations: StaffParty[]; tonight: QuarterFigures[];
  line: { length: number; waiting: StaffParty[]; notified: StaffParty[]; left: StaffParty[] };
}

interface TableBlock { table_id: string; starts_at?: string; ends_at?: string }

interface DiaryDay {
  date: string; from: string; until: string; closed: boolean; services?: { from: string; until: string }[];
  reservations: StaffParty[]; blocks: TableBlock[];
}

interface ChainMember { id: string; name?: string; timezone: string }
interface GuestContact { phone?: string; email?: string }

interface HostEvent { type: string; [field: string]: unknown }

interface HostOutcome {
  type: string; party_id?: string; table_id?: string; table_ids?: string[]; size?: number; warning?: string;
  starts_at?: string; ends_at?: string; link_stamp?: number;
}

/** Something that a host can do with one tap. */
interface HostAction {
  /** It holds the guards of what was on the screen, so the rules refuse it if that has changed. */
  event: HostEvent;
  /** Whom or what it is about. A refusal names this, since it may come after the sheet has been closed. */
  about?: string;
  /** What the stand says once it has happened. */
  done: string | ((outcome: HostOutcome) => string);
  undo?: () => unknown;
  /** What follows in the sheet. Without it, the sheet closes. */
  next?: (outcome: HostOutcome) => void;
  /** What follows in the sheet after a refusal, by its code. Any other refusal is shown as a fault. */
  refused?: Record<string, (reason: string) => void>;
}

/** A table or a group of joined tables, as it is offered to a host who chooses one. */
interface TableChoice extends TableGroup { tables: FloorTable[] }

/** A party or a block, as the timeline draws it at each of its tables. Its times are in milliseconds. */
interface TimelineBar {
  from: number; until: number; tables: string[]; label: () => Child; classes: string; key: string; open: () => void;
}
