"""Runs schemathesis against a gateway's OpenAPI document, once with each key.

    fuzz_api.py URL SECRET SECRET_PHONE KEY...

Each key is for bistro/soho alone. No reply may be a server's error, or have the word SECRET in it, which only other
restaurants' names and parties have. FUZZ_EXAMPLES says how many requests each route gets with each key.
"""

import collections
import json
import os
import sys
import urllib.parse
import urllib.request
from typing import Any

import hypothesis
import schemathesis
from hypothesis import strategies

URL, SECRET, SECRET_PHONE, *KEYS = sys.argv[1:]
OWN = "bistro/soho"
RESTAURANTS = [OWN, OWN, "bistro/quay", "rival/soho"]
statuses: collections.Counter[int] = collections.Counter()


def call_as_staff(path: str, body: dict[str, object] | None = None) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {KEYS[0]}", "Idempotency-Key": "the-one-guest-who-has-a-link"}
    request = urllib.request.Request(URL + path, json.dumps(body).encode() if body else None, headers)
    return dict(json.load(urllib.request.urlopen(request)))


def real_values() -> dict[str, list[Any]]:
    """Random ids name nothing, so most requests get these in their place, and reach further."""
    links = call_as_staff(f"/v1/restaurants/{urllib.parse.quote(OWN, safe='')}/links")
    door = links["join"]["url"].rsplit("/", 1)[1]
    visit = call_as_staff(f"/v1/doors/{door}/join", {"name": "Bo", "size": 2})["link"].rsplit("/", 1)[1]
    return {
        "id": [urllib.parse.quote(id, safe="") for id in [*RESTAURANTS, "lumen/quay"]],
        "restaurant": RESTAURANTS,
        "restaurant_id": RESTAURANTS,
        "party_id": ["ana", "own"],
        "show_id": ["s"],
        "phone": [SECRET_PHONE],
        "door": [door],
        "visit": [visit],
    }


def make_real(case: "schemathesis.Case[Any]", values: dict[str, list[Any]], data: strategies.DataObject) -> None:
    values = values | {"token": values["door" if "/doors/" in case.path else "visit"]}
    for fields in [case.path_parameters, case.query, case.body]:
        if not isinstance(fields, dict):
            continue
        for name in fields:
            if name in values and data.draw(strategies.integers(0, 9)) < 8:
                fields[name] = data.draw(strategies.sampled_from(values[name]))
    # The other keys need the restaurant to be there.
    if isinstance(case.body, dict) and case.body.get("type") == "remove":
        case.body["type"] = "resume"


def fuzz(operation: "schemathesis.APIOperation[Any, Any, Any, Any]", key: str, values: dict[str, list[Any]]) -> None:
    examples = int(os.environ.get("FUZZ_EXAMPLES", "6"))

    @hypothesis.settings(
        max_examples=examples * (5 if operation.path == "/v1/events" else 1),
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy(), strategies.data())
    def call(case: "schemathesis.Case[Any]", data: strategies.DataObject) -> None:
        make_real(case, values, data)
        reply = case.call(headers={"Authorization": f"Bearer {key}", "Accept": "application/json"}, timeout=60)
        statuses[reply.status_code] += 1
        if reply.status_code >= 500 or SECRET in reply.text:
            faults.append(f"{case.as_curl_command()}\n{reply.status_code} {reply.text[:500]}")

    call()


faults: list[str] = []
operations = [result.ok() for result in schemathesis.openapi.from_url(f"{URL}/openapi.json").get_all_operations()]  # type: ignore[union-attr]
known = real_values()
for each_key in KEYS:
    for each_operation in operations:
        fuzz(each_operation, each_key, known)
print(f"{len(operations)} routes, {len(KEYS)} keys, replies by status: {dict(statuses)}")
assert not faults, "\n\n".join(faults[:10])
assert statuses[200] > len(operations) and statuses[403] > 0, "the requests reach too little"
