# Maps Waitwhile's visits, both bookings and walk-ins, as its webhooks send them: the whole visit after every change.
# See https://developers.waitwhile.com/docs/webhook-response-examples and /docs/visit-states-and-tags.

# Waitwhile sends empty text for what it does not know.
def optional: if . == "" then null else . end;

# Passes a value on, or fails with the name of Waitwhile's field.
def required($field): optional // error("\($field) is missing");

# Edit this: it has your restaurant for each of Waitwhile's location ids. A location that is not here keeps its id.
def restaurants: {"Xq3vT8mKp2LwZr7NcB5d": "soho"};

def restaurant: (.locationId | required("data.locationId")) as $id | restaurants | .[$id] // $id;

def tagged($tag): any(.tags[]?; . == $tag);

# Only a booking has a date.
def is_walk_in: (.date | optional) == null and .state != "BOOKED";

def status:
  (.state | required("data.state")) as $state
  # These are a hold while the guest fills in the form, and a request that the staff have yet to approve.
  | if $state == "PENDING" or $state == "DRAFT" then empty
    # Waitwhile can move a booking to its waitlist before the guests are there.
    elif $state == "BOOKED" or $state == "WAITING" then
      if is_walk_in or tagged("ARRIVED") then "arrived" else "booked" end
    elif $state == "SERVING" then "seated"
    # Every visit ends in this state, however it went. Waitwhile's pages spell the no-show tag in two ways.
    elif $state == "COMPLETE" then
      if .serveTime then "finished"
      elif tagged("NO-SHOW") or tagged("NOSHOW") then "no_show"
      else "cancelled"
      end
    else error("data.state \($state) is not known")
    end;

def whole_visit:
  {
    status: status,
    at: (.updated | required("data.updated")),
    walk_in: is_walk_in,
    size: .partySize,
    starts_at: (if is_walk_in then .waitlistTime // .serveTime else .date | optional end),
    name: (.name | optional),
    phone: (.phone | optional)
  }
  # A visit can end without a size or a time.
  | if .status == "booked" or .status == "arrived" or .status == "seated" then
      (if .walk_in then "data.waitlistTime" else "data.date" end) as $start
      | .size |= required("data.partySize") | .starts_at |= required($start)
    else . end;

# Events about messages and locations are skipped, and so are blocks in the calendar, which have no guests.
select(.type | required("type") | startswith("visit."))
| select(.data.isBlock | not)
| {
    type: "sync_reservation",
    event_id: .id,
    restaurant_id: (.data | restaurant),
    party_id: (.data.id | required("data.id"))
  }
  # A deletion counts from the time of the event, which is later than the visit's last change.
  + if .type == "visit.removed" then {status: "cancelled", at: (.created | required("created"))}
    else .data | whole_visit
    end
