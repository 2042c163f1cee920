// The parts of the API that a hotel's pages use. /openapi.json documents the fields.

interface Hotel { hotel_id: string; name: string; city: string; timezone: string; today: string; currency: string; decimals: number }

interface RoomVacancy {
  id: string; max_guests: number; left: number; price: number | null; min_nights: number; nights: { night: string; left: number; price: number }[];
}

interface Vacancies {
  hotel: Hotel; room_types: RoomVacancy[]; hold_seconds: number; refunds: RefundTier[]; refunds_from: string; consent: string; has_till: boolean;
}

interface StayDates { check_in: string; check_out: string }
interface StayRooms { room_type: string; quantity: number; prices: number[]; room_ids: string[] }

interface Stay extends Account, StayDates {
  hotel: Hotel; rooms: StayRooms[]; presence: "expected" | "in_house" | "left" | "no_show"; refunds_from: string; is_synced: boolean;
}
