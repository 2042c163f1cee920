// The parts of the API that only the back office uses. /openapi.json documents the fields.

interface OfficeRestaurant { id: string; name: string; timezone: string }

/** What every page of the back office is given. */
interface Office { key: string; holder: KeyHolder; restaurants: OfficeRestaurant[] }
