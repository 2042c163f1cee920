// The parts of the API that the pages for flights use. /openapi.json documents the fields.

interface Leg { flight_id: string; cabin: string; from: string; to: string; departs_at: string; arrives_at: string; fare: number }

interface Journey {
  legs: Leg[]; amount: number; currency: string; decimals: number; minutes: number; seats_left: number; refunds: RefundTier[];
  consent: string; has_till: boolean;
}

interface TripLeg extends Leg { check_in: "none" | "asked" | "done" | "no_seat"; was_to_depart_at?: string | null }
interface Trip extends Account { passengers: number; legs: TripLeg[]; warning?: string; cancelled_flight_id?: string }
