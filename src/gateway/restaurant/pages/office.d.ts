// The parts of the API that only the back office uses. /openapi.json documents the fields.

interface OfficeRestaurant { id: string; name: string; timezone: string }

/** What every page of the back office is given. */
interface Office { key: string; holder: KeyHolder; restaurants: OfficeRestaurant[] }

interface OpeningHours { days?: string[]; date?: string; from: string; until: string }
interface DepositRule { per_guest: number; min_size?: number; days?: string[]; date?: string; no_show_fee?: boolean }
interface RefundTier { seconds_before: number; percent: number }
interface PlanTable { id: string; capacity: number; x?: number; y?: number }
interface PlanSection { tables: string[]; features?: string[]; min_size?: number; walk_in_only?: boolean }
interface PlanRun { tables: string[]; capacity?: number }
interface Floor { tables: PlanTable[]; sections: PlanSection[]; joinable: PlanRun[] }
interface FloorPreview extends Partial<Floor> { tables: PlanTable[]; notes: string[] }

interface BookingPolicy {
  hours?: OpeningHours[]; closed_dates?: { from: string; until?: string }[]; online?: boolean; max_online_size?: number;
  currency?: string; deposits?: DepositRule[]; refunds?: RefundTier[];
}

/** There are more settings than these, and they are sent back as they came. */
interface RestaurantSettings extends Partial<Floor> {
  version?: number; name?: string; timezone?: string; phone_region?: string; mode?: string; walk_in_hours?: OpeningHours[];
  reservations?: BookingPolicy;
}

/** Settings that are edited together. Two managers' changes clash only if they are to the same topic. */
interface Topic {
  title: string;
  /** Picks the topic's own settings. One that is undefined returns to its default. */
  pick(settings: RestaurantSettings): RestaurantSettings;
  describe(settings: RestaurantSettings): string;
  edit(settings: RestaurantSettings, context: TopicContext): TopicEditor;
}

interface TopicContext { office: Office; isNew: boolean; id(): string; draft(): RestaurantSettings }

interface TopicEditor {
  fields: Child;
  /** Returns the same settings as `pick`, as they are typed now. They may be invalid. */
  read(): RestaurantSettings;
  /** Follows what has been typed anywhere on the page, and marks the fields that are wrong. */
  refresh?(): void;
}

interface DoorLink { url: string; qr: { size: number; path: string } }
interface DoorLinks { join: DoorLink; booking: DoorLink; embed: string }
