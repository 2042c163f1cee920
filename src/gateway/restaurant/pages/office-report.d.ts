// The parts of the API that the reports, the comparison and the page on guests' data use.

type Grouping = "restaurant" | "day" | "hour" | "size";

interface ReportRow {
  group: string; joins: number; waits: number; median_wait_minutes: number | null; p90_wait_minutes: number | null;
  quote_error_minutes: number | null; seatings: number; covers: number; turns: number | null; meal_minutes: number | null;
  walk_aways: number; lapsed: number; bookings: number; no_shows: number; cancellations: number;
}

interface Coverage { complete_until?: string; warning?: string }
interface Summary { from: string; until: string; rows: ReportRow[]; total: ReportRow; coverage: Coverage }

interface VisitRow {
  id: string; restaurant_id: string; party_id: string; day: string; size: number; source: string; ending: string; timezone: string;
  table_id: string | null; quoted_seconds: number | null; waited_seconds: number | null; meal_seconds: number | null;
  deposit: number | null; currency: string | null;
  booked_at: string | null; starts_at: string | null; came_at: string | null; ended_at: string;
}

interface StoryStep {
  type: string; at: string; key_name?: string; code?: string; message?: string; warning?: string; undoes?: string;
  table_id?: string; size?: number; position?: number; starts_at?: string; expires_at?: string; requeued?: boolean;
  min_wait_seconds?: number; max_wait_seconds?: number; other_party_id?: string;
  amount?: number; currency?: string; kind?: string; words?: string | null;
}

interface Story { visits: VisitRow[]; steps: StoryStep[]; coverage: Coverage }

/** What a report is of. `period` names a preset or is `dates`. An empty `restaurant` is all, and an empty `by` suits the period. */
interface ReportChoice { period: string; from: string; until: string; restaurant: string; by: Grouping | "" }

/** One of the things that a report measures. It has a tile, a chart and columns in the table. */
interface Measure {
  name: string; meaning: string; unit: string;
  series: { name: string; column: string; field: Exclude<keyof ReportRow, "group"> }[];
  remark: (total: ReportRow) => string;
}

interface ChartBar { label: string; values: (number | null)[] }

interface Trial {
  aging_seconds: number; joins_tables: boolean; covers: number; seats_in_use_percent: number; walked_away_percent: number;
  refused_percent: number; by_size: Record<string, { p95_minutes: number | null }>;
}

interface Comparison { days_of_history: number; parties_a_day: number; meal_minutes: number; evenings: number; trials: Trial[] }

interface HeldRecord { venue_kind: string; venue_id: string; record: Record<string, any> }
interface GuestExport { held: HeldRecord[]; opted_out: boolean; erased: boolean; topics_drop_by: string | null }
