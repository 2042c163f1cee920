// The parts of the API that a cinema's staff use. /openapi.json documents the fields.

interface NamedCinema { id: string; name: string; timezone: string; currency: string; decimals: number }

/** What every screen of the staff is given. The signal is aborted when the screen is left. */
interface Desk { holder: KeyHolder; isManager: boolean; cinema: NamedCinema; signal: AbortSignal }

interface WaitingRoom {
  state: "on" | "paused" | "off"; per_minute: number; at_once: number; choosing_seconds: number;
  joined: number; waiting: number; choosing: number; paying: number;
}

interface ProgrammeEntry {
  show: Show;
  base_price: number; capacity: number; is_reserved: boolean; held: number; booked: number; blocked: number; waiting_room?: WaitingRoom;
}
interface Programme { shows: ProgrammeEntry[]; blocked: { screen_id: string; seats: string[] }[] }

interface HallZone { first: number; last: number; seat_type: string }
interface HallRow { row: string; seats?: number; plan?: string; seat_type?: string; labels?: string[]; zones?: HallZone[] }
interface CinemaScreen { id: string; rows: HallRow[] }
interface PriceRule { rule: "seat_type" | "weekend"; percent: number; seat_type?: string; days?: string[] }

/** Any other setting is sent back as it came. */
interface CinemaSettings {
  version?: number; name?: string; city?: string; timezone?: string; currency?: string; phone_region?: string;
  hold_seconds?: number; max_seats?: number; max_tickets?: number; late_sales_seconds?: number;
  screens?: CinemaScreen[]; pricing?: PriceRule[]; refunds?: RefundTier[];
}

/** Settings that are edited together. Two managers' changes clash only if they are to the same topic. */
interface CinemaTopic {
  title: string;
  owns: (keyof CinemaSettings)[];
  /** `refresh` follows what has been typed anywhere on the page, and marks the fields that are wrong. */
  edit(settings: CinemaSettings): { fields: Child; read(): CinemaSettings; refresh?(draft: CinemaSettings): void };
}

interface NewShow {
  show_id: string; screen_id?: string; movie: { id: string; title: string }; starts_at: string; minutes?: number | null;
  base_price: number; capacity?: number; sales_open_at?: string; waiting_room?: Partial<WaitingRoom>;
}

/** A show on its way to the schedule. It is sent only while it is `ready`. */
interface PlannedShow { line?: number; show?: NewShow; state: "ready" | "added" | "there" | "refused"; words: string }

interface SalesRow {
  day: string; show_id: string | null; title: string | null; starts_at: string | null; currency: string; decimals: number;
  bookings: number; tickets: number; free_tickets: number; admitted: number;
  takings: number; online: number; cash: number; terminal: number; fees: number;
}
