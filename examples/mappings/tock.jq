# Maps Tock's reservations, as its reservation webhook sends them: the whole reservation after every edit.
# The fields are those of https://api.exploretock.com/docs/latest/reservation.html, version 2.7.

# Passes a value on, or fails with the name of Tock's field.
def required($field): if . == null or . == "" then error("\($field) is missing") else . end;

# Joins the parts that are known, and gives null if none is.
def joined($separator): map(select(. != null and . != "")) | if . == [] then null else join($separator) end;

# Edit this if your restaurants' ids are not the last part of their addresses, exploretock.com/NAME.
def restaurant: .business.domainName | required("business.domainName");

# Edit this if your tables have other names in Tock, or make it null to let maitred choose.
# Tock lists T10 before T9, but a group is named in the order in which its tables stand.
def table: [.table[]?.name] | sort_by([length, .]) | joined("+");

def is_walk_in: (.walkinId // 0 | tostring) != "0";

def party: if is_walk_in then "walk-in-\(.walkinId)" else .id | required("id") end;

# A transferred reservation comes again under a new id, so the old one must give up its table.
def status:
  if .isCancelled or .transferredOut then "cancelled"
  else
    (.partyState // "EXPECTED") as $state
    | {
        "EXPECTED": "booked",
        "AWAITING_RESPONSE": "booked",
        "CONFIRMED_VIA_TEXT": "booked",
        "CONFIRMED_VIA_EMAIL": "booked",
        "PARTIALLY_ARRIVED": "arrived",
        "ARRIVED": "arrived",
        "PARTIALLY_SEATED": "seated",
        "SEATED": "seated",
        "FINISHED": "finished",
        "LEFT": "finished",
        "NO_SHOW": "no_show",
        "CANCELLED": "cancelled"
      }
    | .[$state] // error("partyState \($state) is not known")
  end;

# Tock keeps the country apart from the number, in the form "+44 GB".
def phone:
  if (.phone // "") == "" then null
  else [(.phoneCountryCode // "" | split(" ") | first), .phone] | joined(" ")
  end;

.reservation // .
# Orders for pickup or delivery need no table.
| select(.experience.variety != "PICKUP" and .experience.variety != "DELIVERY")
# The owner is whoever paid, who may be a concierge.
| (.dinerPatron // .ownerPatron // {}) as $guest
| {
    type: "sync_reservation",
    restaurant_id: restaurant,
    party_id: party,
    status: status,
    at: (.lastUpdatedTimestamp | required("lastUpdatedTimestamp")),
    version: .sequenceId,
    walk_in: is_walk_in,
    size: .partySize,
    starts_at: .serviceDateTimestamp,
    table_id: table,
    name: ([$guest.firstName, $guest.lastName] | joined(" ")),
    phone: ($guest | phone)
  }
# A visit can end without a size or a time.
| if .status == "booked" or .status == "arrived" or .status == "seated" then
    .size |= required("partySize") | .starts_at |= required("serviceDateTimestamp")
  else . end
