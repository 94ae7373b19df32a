"""Zones in timestamp literals."""

import random
import zoneinfo
from datetime import UTC, datetime, timedelta

import pytest

from queries import assert_invalid


def millis_of(cql, literals):
    selectors = (
        f"to_unix_timestamp((timestamp)'{text}') AS c{i}" for i, text in enumerate(literals)
    )
    return list(cql.execute(f"SELECT {', '.join(selectors)} FROM system.local").one())


@pytest.mark.parametrize(
    ("literal", "in_utc"),
    [
        ("2021-01-15 12:00 PST", "2021-01-15 20:00"),
        ("2021-07-15 12:00 PST", "2021-07-15 19:00"),
        ("2021-01-15 12:00 CEST", "2021-01-15 11:00"),
        ("2021-07-15 12:00 EST", "2021-07-15 16:00"),
        ("2021-01-15 12:00 AEST", "2021-01-15 01:00"),
        ("2021-01-15 12:00 ACDT", "2021-01-15 01:30"),
        ("2021-07-15 12:00 MEST", "2021-07-15 10:00"),
        ("2021-07-15 12:00 NPT", "2021-07-15 06:15"),
        ("2021-07-15 12:00 WITA", "2021-07-15 04:00"),
        ("2021-07-15 12:00 UTC+01:00", "2021-07-15 11:00"),
        ("2021-07-15 12:00 GMT0", "2021-07-15 12:00"),
        ("2021-07-15 12:00 US/Pacific", "2021-07-15 19:00"),
        ("2021-07-01 America/New_York", "2021-07-01 04:00"),
        ("2021-03-14 02:30 America/New_York", "2021-03-14 07:30"),
        ("2021-11-07 01:30 America/New_York", "2021-11-07 05:30"),
        ("1800-01-01 00:00 America/New_York", "1800-01-01 04:56:02"),
        ("2500-07-01T10:00:00.123 America/New_York", "2500-07-01 14:00:00.123"),
    ],
)
def test_a_zone_has_the_offset_of_that_day(cql, literal, in_utc):
    zoned, plain = millis_of(cql, [literal, f"{in_utc}Z"])
    assert zoned == plain


@pytest.mark.manto_only
def test_every_region_agrees_with_python(cql):
    chance = random.Random(1)
    regions = sorted(name for name in zoneinfo.available_timezones() if "/" in name)
    assert len(regions) > 300
    times = [
        datetime(chance.randrange(*years), 1, 1, tzinfo=zoneinfo.ZoneInfo(region))
        + timedelta(hours=chance.randrange(365 * 24))
        for region in regions
        for years in ((1850, 1970), (1970, 2037), (2038, 2400))
    ]
    # Around the changes, where only the rule at the end of the file says when those are.
    times += [
        day + timedelta(minutes=minutes)
        for region in ("Europe/Dublin", "America/Nuuk", "Australia/Lord_Howe", "America/Santiago")
        for first in [datetime(2100, 1, 1, tzinfo=zoneinfo.ZoneInfo(region))]
        for day in (first + timedelta(days=days) for days in range(365))
        if day.utcoffset() != (day + timedelta(days=1)).utcoffset()
        for minutes in range(0, 26 * 60, 30)
    ]
    epoch = datetime.fromtimestamp(0, UTC)
    for start in range(0, len(times), 200):
        some = times[start : start + 200]
        literals = [f"{time:%Y-%m-%d %H:%M} {time.tzinfo}" for time in some]
        expected = [(time - epoch) // timedelta(milliseconds=1) for time in some]
        assert list(zip(literals, millis_of(cql, literals), strict=True)) == list(
            zip(literals, expected, strict=True)
        )


@pytest.mark.parametrize("zone", ["Mars/Olympus", "america/new_york", "America", "Etc/../Japan"])
def test_an_unknown_zone_is_refused(cql, zone):
    query = f"SELECT (timestamp)'2021-07-01 10:00 {zone}' FROM system.local"
    assert_invalid(cql, query, "Unable to parse a date/time")


@pytest.mark.manto_only
@pytest.mark.parametrize("zone", ["IST", "BST"])
def test_an_ambiguous_zone_is_refused_as_such(cql, zone):
    query = f"SELECT (timestamp)'2021-07-01 10:00 {zone}' FROM system.local"
    assert_invalid(cql, query, f"{zone} is the name of several zones")


def test_missing_or_damaged_tzdata_is_an_error_not_a_guess(new_node, tmp_path):
    (tmp_path / "Cut").write_bytes(b"TZif2" + bytes(27) + b"\xff" * 12)
    cql = new_node(environment={"TZDIR": str(tmp_path)}).connect(schema_metadata_enabled=False)
    select = "SELECT (timestamp)'2021-07-01 10:00 {}' FROM system.local"
    assert_invalid(cql, select.format("PST"), "tzdata has no zone America/Los_Angeles")
    assert_invalid(cql, select.format("Cut"), "tzdata file for Cut cannot be read")
    assert millis_of(cql, ["1970-01-01 00:00:01 UTC"]) == [1000]
