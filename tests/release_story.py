"""The events that capture_release.py gives a release, in four acts. The upgrade comes between the second and third.

The second half is played again long after it was recorded. Each event keeps its time, but a new hold or payment
starts from the wall clock. So whoever adds to the story must keep to these rules:

- No deadline that is set in the second half may fall due in it.
- A reservation is either so near that it keeps walk-ins off its table, or in 2199. One in between would start to keep
  them off as the fixture ages.
- A party that arrives early is due by the third act, since only 7a76a81 put it ahead of the line before then.
- `arrival_seconds` is longer than `hold_seconds`, so that a confirmation always moves the deadline.
- A booking for a show that is soon has no phone, and so no link, since its page changes when the show starts.
"""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from release_fixture import Json

# The deadlines that the first half leaves for the second fall due between these two, at about 60 seconds.
THIRD_ACT_SECONDS = 40
FOURTH_ACT_SECONDS = 82

SOHO, QUAY, BRIEF, PAUSED, FULL = "bistro/soho", "bistro/quay", "bistro/brief", "bistro/paused", "bistro/full"
WATCHED, HOSTED, GONE = "diner/watched", "diner/hosted", "diner/gone"
LUMEN = "lumen/quay"

SENDING_NUMBER = "+12025550100"
# Both text STOP, and the second then texts START. Their pages show whether they get texts.
OPTED_OUT, OPTED_IN_AGAIN = "eli", "dée"

LONG_HOLDS = {"hold_seconds": 1800, "arrival_seconds": 2700}


def tables(**capacities: int) -> list[Json]:
    return [{"id": table, "capacity": capacity} for table, capacity in capacities.items()]


class Story:
    def __init__(self, start: datetime) -> None:
        self.start = start
        self.events: list[Json] = []
        self.counts: Counter[str] = Counter()
        self.phones: dict[str, str] = {}

    def take_events(self) -> list[Json]:
        events, self.events = self.events, []
        return events

    def after(self, **span: int) -> str:
        return (self.start + timedelta(**span)).isoformat(timespec="seconds")

    def phone(self, guest: str) -> str:
        """Gives each guest a fictional number of their own, which its last two digits tell from the others."""
        number = len(self.phones) + 1
        return self.phones.setdefault(guest, f"{'+4477009001' if number % 2 else '+120255501'}{number:02}")

    def add(self, venue: str, kind: str, **fields: Any) -> None:  # noqa: ANN401
        self.counts[venue] += 1
        envelope = {"event_id": f"e{self.counts[venue]}", "cinema_id" if venue == LUMEN else "restaurant_id": venue}
        self.events.append({**envelope, "type": kind, **fields})

    def about(self, venue: str, party: str, *kinds: str) -> None:
        for kind in kinds:
            self.add(venue, kind, party_id=party)

    def join(self, venue: str, party: str, size: int, needs: list[str] | None = None) -> None:
        self.add(venue, "join", party_id=party, size=size, name=party.title(), phone=self.phone(party), needs=needs)

    def reserve(self, venue: str, party: str, size: int, starts_at: str, **more: object) -> None:
        guest = {"party_id": party, "name": party.title(), "phone": self.phone(party)}
        self.add(venue, "reserve", size=size, starts_at=starts_at, **guest, **more)

    def schedule(self, show: str, starts_at: str, **where: object) -> None:
        movie = {"id": "metropolis", "title": "Metropolis"}
        self.add(LUMEN, "schedule_show", show_id=show, movie=movie, starts_at=starts_at, base_price=1050, **where)

    def hold(self, booking: str, **what: object) -> None:
        fields = {"user_id": f"user-of-{booking}", "phone": self.phone(booking), **what}
        self.add(LUMEN, "hold", booking_id=booking, **fields)

    def pay(self, booking: str, result: str | None = None, key: str = "k1") -> None:
        self.add(LUMEN, "pay", booking_id=booking, payment_key=key, method="pm_card_visa")
        if result:
            self.charge_result(booking, result, key)

    def charge_result(self, booking: str, result: str, key: str = "k1") -> None:
        reference = f"pi_{booking}_{key}" if result == "approved" else None
        self.add(LUMEN, "payment_result", booking_id=booking, payment_key=key, result=result, provider_ref=reference)

    def refund_result(self, booking: str, result: str) -> None:
        self.add(LUMEN, "refund_result", booking_id=booking, payment_key="k1", result=result)

    def cancel(self, booking: str) -> None:
        self.add(LUMEN, "cancel", booking_id=booking)

    def configure_soho(self, **more_tables: int) -> None:
        six_hours_on = (self.start + timedelta(hours=6)).astimezone(ZoneInfo("Europe/London"))
        self.add(
            SOHO,
            "configure",
            name="Bistro Soho",
            timezone="Europe/London",
            phone_region="GB",
            tables=tables(T1=2, T2=2, T3=4, T4=4, T5=4, P1=2, P2=4, B1=6, **more_tables),
            sections=[
                {"tables": ["P1", "P2"], "features": ["Patio", "Step-free"], "walk_in_only": True},
                {"tables": ["T1", "T5"], "features": ["Step-free", "High chair"]},
                {"tables": ["B1"], "min_size": 5},
            ],
            joinable=[{"tables": ["T3", "T4", "T5"], "lost_seats": 1}],
            reservations={
                "turn_times": [{"up_to": 2, "seconds": 4500}, {"up_to": 12, "seconds": 8100}],
                "hours": [{"days": ["fri", "sat"], "from": "17:00", "until": "01:00"}],
                "covers_per_quarter_hour": 12,
            },
            closes_at=six_hours_on.strftime("%H:%M"),
            cleaning=True,
            quotes=True,
            on_expiry="requeue",
            aging_seconds=2400,
            max_join_age_seconds=900,
            **LONG_HOLDS,
        )

    def configure_lumen(self, hold_seconds: int, premium_percent: int) -> None:
        large = [
            {"row": "A", "plan": "WW|####|##"},
            {"row": "B", "seats": 10, "zones": [{"first": 5, "last": 6, "seat_type": "sofa"}]},
            {"row": "C", "seats": 10, "seat_type": "premium"},
            {"row": "D", "plan": "###..###"},
        ]
        small = [{"row": "A", "plan": "W.####"}, {"row": "B", "seats": 6, "seat_type": "premium"}]
        self.add(
            LUMEN,
            "configure",
            name="Lumen Quay",
            city="Dublin",
            timezone="Europe/Dublin",
            currency="EUR",
            phone_region="GB",
            hold_seconds=hold_seconds,
            max_seats=6,
            screens=[{"id": "large", "rows": large}, {"id": "small", "rows": small}],
            pricing=[
                {"rule": "seat_type", "seat_type": "premium", "percent": premium_percent},
                {"rule": "seat_type", "seat_type": "sofa", "percent": 210},
                {"rule": "weekend", "percent": 120, "days": ["friday", "saturday"]},
            ],
            refunds=[{"seconds_before": 86400, "percent": 90}, {"seconds_before": 3600, "percent": 50}],
        )

    def first_act(self) -> list[Json]:
        """The state directories are copied after this."""
        # Soho has the whole dining room, with a party at each stage of a visit. 1 March 2199 is a Friday.
        self.configure_soho()
        self.reserve(SOHO, "rosa", 2, "2199-03-01 19:00", needs=["Step-free"])
        self.reserve(SOHO, "ruth", 7, "2199-03-01 19:00")
        self.reserve(SOHO, "remy", 4, "2199-03-02 00:30")
        self.reserve(SOHO, "rolf", 5, "2199-03-02 20:00", table_id="B1")
        self.reserve(SOHO, "reza", 2, "2199-03-02 18:00")
        self.join(SOHO, "ana", 7)
        self.about(SOHO, "ana", "confirm", "seat")
        self.join(SOHO, "ben", 2)
        self.about(SOHO, "ben", "seat")
        self.join(SOHO, "cy", 2)
        self.about(SOHO, "cy", "seat")
        self.add(SOHO, "block_table", table_id="P1")
        self.join(SOHO, "dée", 4, needs=["patio"])
        self.join(SOHO, "eli", 4)
        self.join(SOHO, "fay", 6)
        self.join(SOHO, "gus", 2, needs=["step free"])
        self.join(SOHO, "hal", 2)
        self.join(SOHO, "ida", 3, needs=["High chair", "STEP-FREE"])
        self.join(SOHO, "jo", 2)
        self.join(SOHO, "kit", 7)
        self.add(SOHO, "join", party_id="no-phone", size=2)

        # The quay's reservations are for tonight. A reminder and a no-show fall due in the second half.
        policy = {"grace_seconds": 30, "reminder_seconds": 1800}
        floor = tables(Q1=2, Q2=2, Q3=4, Q4=4, Q5=6)
        zone = "America/New_York"
        self.add(QUAY, "configure", name="Bistro Quay", timezone=zone, tables=floor, reservations=policy, **LONG_HOLDS)
        self.add(QUAY, "seat", party_id="lingers", size=4, table_id="Q4")
        self.reserve(QUAY, "late", 2, self.after(seconds=30))
        self.reserve(QUAY, "lea", 2, self.after(minutes=31))
        self.reserve(QUAY, "max", 6, self.after(minutes=20))
        self.reserve(QUAY, "nia", 4, self.after(minutes=20), table_id="Q3")
        self.reserve(QUAY, "oz", 4, self.after(seconds=35), accepted=True)
        self.reserve(QUAY, "overbooked", 6, self.after(minutes=25), accepted=True)
        self.about(QUAY, "nia", "arrive")
        self.join(QUAY, "pia", 2)

        # The first two holds run out at once. Rita is offered her table again, and Ravi waits behind Sam.
        brief = {"tables": tables(S1=2, S2=4), "on_expiry": "requeue"}
        self.add(BRIEF, "configure", hold_seconds=2, **brief)
        self.join(BRIEF, "rita", 2)
        self.join(BRIEF, "ravi", 4)
        self.join(BRIEF, "sam", 4)
        self.add(BRIEF, "configure", hold_seconds=60, **brief)

        self.add(PAUSED, "configure", name="Bistro Pause", tables=tables(A=2, B=2, C=4), **LONG_HOLDS)
        self.join(PAUSED, "tam", 2)
        self.join(PAUSED, "uma", 2)
        self.about(PAUSED, "uma", "confirm")

        self.add(FULL, "configure", tables=tables(A=2), **LONG_HOLDS)
        self.join(FULL, "val", 2)
        self.join(FULL, "wes", 2)
        self.add(FULL, "pause_line")

        self.add(WATCHED, "configure", tables=tables(A=2, B=4), mode="observe", **LONG_HOLDS)
        self.join(WATCHED, "xan", 2)
        self.join(WATCHED, "yui", 4)
        self.add(WATCHED, "seat", party_id="xan", table_id="A")

        self.add(HOSTED, "configure", tables=tables(A=2, B=4), mode="suggest", quotes=False, **LONG_HOLDS)
        self.join(HOSTED, "zed", 2)
        self.join(HOSTED, "abe", 3)
        self.about(HOSTED, "zed", "call")

        self.add(GONE, "configure", tables=tables(A=2), **LONG_HOLDS)
        self.join(GONE, "bea", 2)
        self.reserve(GONE, "cal", 2, "2199-03-01T19:00:00Z")

        # The cinema's first two holds run out at once, one of them with its payment in flight.
        self.configure_lumen(hold_seconds=2, premium_percent=150)
        self.schedule("friday", "2199-03-01T20:00:00Z", screen_id="large")
        self.schedule("sunday", "2199-03-03T20:00:00Z", screen_id="large")
        self.schedule("tonight", self.after(hours=3), screen_id="large")
        self.schedule("matinee", "2199-03-01T14:00:00Z", screen_id="small")
        self.schedule("called-off", "2199-03-02T14:00:00Z", screen_id="small")
        self.schedule("open-air", "2199-03-02T21:00:00Z", capacity=8)
        self.hold("expired", show_id="friday", seats=["D1", "D2"])
        self.hold("expired-paying", show_id="friday", seats=["D3"])
        self.pay("expired-paying")
        self.configure_lumen(hold_seconds=60, premium_percent=150)
        self.hold("expiring", show_id="friday", seats=["D5", "D6"])
        self.configure_lumen(hold_seconds=3600, premium_percent=150)
        self.hold("confirmed", show_id="friday", seats=["C5", "C6"])
        self.pay("confirmed", "approved")
        self.hold("soon", show_id="tonight", quantity=2, seat_type="sofa", phone=None)
        self.pay("soon", "approved")
        self.hold("double-bill", shows=[{"show_id": "matinee", "quantity": 2}, {"show_id": "sunday", "seats": ["A1"]}])
        self.pay("double-bill", "approved")
        self.hold("standing", show_id="open-air", quantity=5)
        self.pay("standing", "approved")
        self.hold("pending", show_id="sunday", quantity=4, user_id="regular")
        self.hold("in-flight", show_id="friday", seats=["B4", "B5"])
        self.pay("in-flight")
        for booking in ["refunding", "refund-failed", "refunded"]:
            self.hold(booking, show_id="friday", quantity=2)
            self.pay(booking, "approved")
        self.hold("disappointed", show_id="called-off", quantity=3)
        self.pay("disappointed", "approved")
        return self.take_events()

    def second_act(self) -> list[Json]:
        """Only the changelog has this. It adds, changes and deletes entities that the state directories have."""
        self.about(SOHO, "eli", "confirm")
        self.about(SOHO, "jo", "cancel")
        self.about(SOHO, "reza", "cancel_reservation")
        self.about(SOHO, "fay", "report_undelivered")
        self.add(SOHO, "free_table", table_id="T2")
        self.add(SOHO, "resize", party_id="gus", size=1)
        self.add(SOHO, "change_reservation", party_id="remy", starts_at="2199-03-01 22:00")
        for party in ["lou", "mo", "ned"]:
            self.join(SOHO, party, 5)
            self.about(SOHO, party, "cancel")
        self.about(QUAY, "oz", "arrive")
        self.add(PAUSED, "pause")
        self.join(PAUSED, "dov", 4)
        self.add(GONE, "remove")

        self.cancel("refunding")
        self.cancel("refund-failed")
        self.refund_result("refund-failed", "failed")
        self.cancel("refunded")
        self.refund_result("refunded", "succeeded")
        self.add(LUMEN, "cancel_show", show_id="called-off")
        self.hold("unknown", show_id="sunday", seats=["C1", "C2"])
        self.pay("unknown", "unknown")
        self.hold("declined", show_id="matinee", quantity=1, seat_type="wheelchair")
        self.pay("declined", "declined")
        self.hold("dropped", show_id="sunday", seats=["D1"])
        self.cancel("dropped")
        return self.take_events()

    def third_act(self) -> list[Json]:
        """These are the first events after the upgrade."""
        # Soho's second id is on a full page and its latest on the open one. A removed restaurant remembers ids too.
        for venue, event_id in [(SOHO, "e2"), (SOHO, f"e{self.counts[SOHO]}"), (GONE, "e2")]:
            self.add(venue, "join", event_id=event_id, party_id="a-repeat", size=2)
        self.about(SOHO, "eli", "confirm", "seat")
        self.about(SOHO, "dée", "text_again", "confirm")
        self.about(SOHO, "jo", "put_back")
        self.add(SOHO, "unblock_table", table_id="P1")
        self.add(SOHO, "reset_table", table_id="T2")
        self.add(SOHO, "join", party_id="local", size=2, phone="07700 900199", needs=["step-free"])
        self.add(SOHO, "join", party_id="too-old", size=2, at=self.after(hours=-1))
        self.join(SOHO, "picky", 6, needs=["Patio"])
        self.add(SOHO, "check_availability", date="2199-03-01", size=7)
        self.add(SOHO, "check_availability", date="2199-03-01", size=2, needs=["High chair"])
        self.reserve(SOHO, "out-of-hours", 2, "2199-03-04 19:00")
        self.reserve(SOHO, "too-many-covers", 5, "2199-03-01 19:00")
        self.add(SOHO, "change_reservation", party_id="rosa", starts_at="2199-03-02 19:30")
        self.about(QUAY, "nia", "seat")
        self.about(QUAY, "max", "cancel_reservation")
        self.add(QUAY, "free_table", table_id="Q4", party_id="lingers")
        self.join(FULL, "turned-away", 2)
        self.join(WATCHED, "eve", 2)
        self.about(HOSTED, "abe", "call")
        self.join(GONE, "too-late", 2)

        self.add(LUMEN, "cancel", event_id="e3", booking_id="confirmed")
        for taken in ["C6", "B4", "D5"]:
            self.hold(f"wants-{taken}", show_id="friday", seats=[taken])
        self.hold("takes-freed", show_id="friday", seats=["D1", "D2", "D3"])
        self.hold("best", show_id="friday", quantity=3)
        self.hold("greedy", show_id="sunday", quantity=3, user_id="regular")
        self.hold("no-room", show_id="open-air", quantity=4)
        self.hold("no-show", show_id="called-off", quantity=1)
        self.pay("in-flight", key="k2")
        self.pay("declined")
        self.pay("declined", "approved", key="k2")
        self.pay("expired")
        self.cancel("soon")
        self.refund_result("disappointed", "succeeded")
        self.schedule("added", "2199-03-08T20:00:00Z", screen_id="large")
        self.hold("on-added", show_id="added", seats=["A1", "B6", "C1"])
        return self.take_events()

    def fourth_act(self) -> list[Json]:
        """By now the first half's short holds have run out, and its open payments have been asked for again."""
        self.add(SOHO, "free_table", table_id="T3")
        for table in ["T3", "T4"]:
            self.add(SOHO, "reset_table", table_id=table)
        self.add(SOHO, "free_table", table_id="T1", party_id="ben")
        self.add(SOHO, "reset_table", table_id="T1")
        self.about(SOHO, "fay", "withdraw")
        self.about(SOHO, "lou", "put_back")
        self.about(SOHO, "rolf", "cancel_reservation")
        self.add(SOHO, "change_reservation", party_id="ruth", size=9)
        self.reserve(SOHO, "newcomer", 2, "2199-03-01 19:45")
        self.configure_soho(T6=4)
        self.about(QUAY, "lea", "arrive", "confirm", "seat")
        self.about(QUAY, "overbooked", "arrive")
        self.about(QUAY, "oz", "seat")
        self.about(BRIEF, "rita", "put_back")
        self.about(BRIEF, "ravi", "seat")
        self.add(PAUSED, "resume")
        self.about(PAUSED, "uma", "seat")
        self.add(FULL, "resume_line")
        self.join(FULL, "let-in", 2)
        self.add(FULL, "close")
        self.add(WATCHED, "seat", party_id="yui", table_id="B")
        self.add(WATCHED, "free_table", table_id="A")
        self.about(HOSTED, "zed", "cancel")
        self.join(HOSTED, "flo", 2)
        self.add(GONE, "configure", tables=tables(A=2), **LONG_HOLDS)
        self.join(GONE, "bea", 2)

        self.hold("takes-lapsed", show_id="friday", seats=["D5", "D6"])
        self.charge_result("in-flight", "approved")
        self.charge_result("expired-paying", "approved")
        self.charge_result("unknown", "declined")
        self.charge_result("declined", "approved")
        self.refund_result("refund-failed", "succeeded")
        self.pay("pending", "approved")
        self.configure_lumen(hold_seconds=3600, premium_percent=175)
        self.hold("dearer", show_id="friday", seats=["C9", "C10"])
        self.cancel("confirmed")
        self.cancel("in-flight")
        self.cancel("dropped")
        self.add(LUMEN, "cancel_show", show_id="matinee")
        self.hold("takes-double", show_id="sunday", seats=["A1"])
        self.refund_result("refunding", "succeeded")
        return self.take_events()
