# Maps Tock's reservations, as its reservation webhook sends them: the whole reservation after every edit.
# The fields are those of https://api.exploretock.com/docs/latest/reservation.html, version 2.7.

# Passes a value on, or fails with the name of Tock's field.
def required(field): if . and . != "" then . else error("\(field) is missing") end;

# Edit this if your restaurants' ids are not the last part of their addresses, exploretock.com/NAME.
def restaurant: .business.domainName | required("business.domainName");

# Edit this if your tables have other names in Tock, or make it null to let maitred choose.
# Tock lists T10 before T9, but a group is named in the order in which its tables stand.
def table:
  if .table then [.table[].name | select(. and . != "")] | if . == [] then null else sort_by([length, .]) | join("+") end
  else null
  end;

# A transferred reservation comes again under a new id, so the old one must give up its table.
def status:
  if .isCancelled or .transferredOut then "cancelled"
  else
    .partyState // "EXPECTED"
    | if . == "EXPECTED" or . == "AWAITING_RESPONSE" then "booked"
      elif . == "CONFIRMED_VIA_TEXT" or . == "CONFIRMED_VIA_EMAIL" then "booked"
      elif . == "ARRIVED" or . == "PARTIALLY_ARRIVED" then "arrived"
      elif . == "SEATED" or . == "PARTIALLY_SEATED" then "seated"
      elif . == "FINISHED" or . == "LEFT" then "finished"
      elif . == "NO_SHOW" then "no_show"
      elif . == "CANCELLED" then "cancelled"
      else error("partyState \(.) is not known")
      end
  end;

def name: .firstName + " " + .lastName | trim | if . == "" then null end;

# Tock keeps the country apart from the number, in the form "+44 GB".
def phone: if .phone // "" | . == "" then null else ((.phoneCountryCode // "") / " ")[0] + " \(.phone)" | ltrim end;

.reservation // .
# Orders for pickup or delivery need no table.
| select(.experience.variety | . != "PICKUP" and . != "DELIVERY")
# The owner is whoever paid, who may be a concierge.
| (.dinerPatron // .ownerPatron) as $guest
| (.walkinId | . and . != 0 and . != "0") as $is_walk_in
| status as $status
# A visit can end without a size or a time.
| ($status == "booked" or $status == "arrived" or $status == "seated") as $is_open
| {
    type: "sync_reservation",
    restaurant_id: restaurant,
    party_id: (if $is_walk_in then "walk-in-\(.walkinId)" else .id | required("id") end),
    status: $status,
    at: (.lastUpdatedTimestamp | required("lastUpdatedTimestamp")),
    version: .sequenceId,
    walk_in: $is_walk_in,
    size: (.partySize | if $is_open then required("partySize") end),
    starts_at: (.serviceDateTimestamp | if $is_open then required("serviceDateTimestamp") end),
    table_id: table,
    name: ($guest | name),
    phone: ($guest | phone)
  }
