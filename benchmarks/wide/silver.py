"""Entities whose keys, history or width differ from the plain night's."""

from benchmarks import FIRST_DAY
from benchmarks.timing import timed
from benchmarks.wide.orders import ORDERED_KEY, RANDOM_KEY, deliver_orders, make_orders
from benchmarks.wide.trial import Trial

FIRST_NIGHT, LATER_NIGHT = "plain: night 1", "plain: night 4"
YEAR = 365

_CUSTOMER = {"id": "bigint", "name": "string", "tier": "int", "credit": "decimal(12,2)"}
# A customer's values change with `tier` alone.
_CUSTOMERS = """
SELECT id, 'Customer ' || hash(id) % 1000003 AS name, tier, ((id % 9973 + tier) / 4)::DECIMAL(12, 2) AS credit
FROM (SELECT range AS id, ({tier})::INT AS tier FROM range({keys}))
"""
_WIDE_TYPES = {
    "string": "'v' || {mix} % 1000",
    "int": "({mix} % 100000)::INT",
    "decimal(12,2)": "({mix} % 100000 / 4)::DECIMAL(12, 2)",
    "date": "DATE '2020-01-01' + ({mix} % 2000)::INT",
    "timestamp": "TIMESTAMP '2020-01-01' + to_seconds(({mix} % 100000000)::INT)",
    "boolean": "{mix} % 2 = 0",
}


def _four_nights(trial: Trial, first: str, fourth: str, key: str) -> None:
    trial.define_orders()
    counts = [deliver_orders(trial, night, key) for night in range(1, 5)]
    trial.time(first, trial.night(1), counts[0])
    timed(trial.night(2, 3))
    trial.time(fourth, trial.night(4), counts[3])
    trial.expect_orders()


def plain_night(trial: Trial) -> None:
    _four_nights(trial, FIRST_NIGHT, LATER_NIGHT, ORDERED_KEY)


def uuid_keys(trial: Trial) -> None:
    _four_nights(trial, "UUID keys: night 1", "UUID keys: night 4", RANDOM_KEY)


def year_of_updates(trial: Trial) -> None:
    """As many orders as a plain night, spread over a year, and then as many updates as it has, to any of them."""
    trial.define_orders()
    daily = -(-trial.records // YEAR)
    history = sum(trial.deliver(night, make_orders(trial, night, daily), files=1) for night in range(1, YEAR + 1))
    trial.time("a backfill of 365 dates", trial.night(1, YEAR), history)
    updates = make_orders(trial, YEAR + 1, daily, updates=trial.records * 3 // 100, reach=YEAR)
    trial.time("updates spread over a year", trial.night(YEAR + 1), trial.deliver(YEAR + 1, updates))
    trial.expect_orders()


def scd2(trial: Trial) -> None:
    """Every key, then every key with half of them changed, then 3% of the keys, half of those late."""
    columns = _CUSTOMER | {"changed_at": "timestamp"}
    trial.define(customers={"columns": columns, "keys": ["id"], "sequence_by": "changed_at", "scd": 2})
    nights = {
        "SCD 2: every key is new": ("0", "0", "true"),
        "SCD 2: half of the keys change": ("hash(range) % 2", "24", "true"),
        "SCD 2: 3% of the keys change": ("2", "if(id % 2 = 0, 48, 12)", "hash(id, 3) % 100 < 3"),
    }
    for night, (work, (tier, hours, condition)) in enumerate(nights.items(), 1):
        customers = _CUSTOMERS.format(tier=tier, keys=trial.records)
        sql = f"SELECT *, DATE '{FIRST_DAY}' + to_hours({hours}) AS changed_at FROM ({customers}) WHERE {condition}"
        trial.time(work, trial.night(night), trial.deliver(night, sql))
    trial.expect_rows(
        "silver/customers",
        f"""SELECT id, name, tier, credit::DECIMAL(12, 2) AS credit, changed_at AS __START_AT,
              lead(changed_at) OVER (PARTITION BY id ORDER BY changed_at) AS __END_AT, __END_AT IS NULL AS is_current
            FROM (FROM read_json('{trial.pipeline}/source/*/*')
                  QUALIFY tier IS DISTINCT FROM lag(tier) OVER (PARTITION BY id ORDER BY changed_at))""",
    )


def _snapshots(trial: Trial, name: str, scd: int) -> str:
    """Three full sets. Each night 3% of the keys change, 1% go and 1% come. Gives the relation of all records."""
    trial.define(customers={"columns": _CUSTOMER, "keys": ["id"], "snapshot": True, "scd": scd})
    counts = {}
    for night in (1, 2, 3):
        tier = f"if(hash(range) % 33 < {night}, 1, 0)"
        customers = _CUSTOMERS.format(tier=tier, keys=trial.records * (99 + night) // 100)
        counts[night] = trial.deliver(night, f"FROM ({customers}) WHERE hash(id, 1) % 100 >= {night - 1}", "csv")
    trial.time(f"{name}: the first", trial.night(1), counts[1])
    timed(trial.night(2))
    trial.time(f"{name}: the third", trial.night(3), counts[3])
    return f"""(SELECT id, name, tier, credit::DECIMAL(12, 2) AS credit, parse_path(filename)[-2]::DATE AS sent_on
                FROM read_csv('{trial.pipeline}/source/*/*', filename = true))"""


def snapshots(trial: Trial) -> None:
    records = _snapshots(trial, "snapshots", scd=1)
    last = f"SELECT * EXCLUDE (sent_on) FROM {records} WHERE sent_on = DATE '{FIRST_DAY}' + 2"
    trial.expect_rows("silver/customers", last)


def scd2_snapshots(trial: Trial) -> None:
    records = _snapshots(trial, "snapshots as SCD 2", scd=2)
    # No key returns, and no tier falls, so each distinct row is one version.
    versions = f"""SELECT id, name, tier, credit, min(sent_on) AS __START_AT,
                     nullif(max(sent_on) + 1, DATE '{FIRST_DAY}' + 3) AS __END_AT
                   FROM {records} GROUP BY id, name, tier, credit"""
    trial.expect_rows("silver/customers", versions)


def many_columns(trial: Trial) -> None:
    """300 columns of six types, in a twentieth of the records. The second night updates 3% of the first's keys."""
    rows, types = trial.records // 20, list(_WIDE_TYPES)
    columns = {f"c{number}": types[number % len(types)] for number in range(298)}
    definition = {"id": "bigint", "version": "int"} | columns
    trial.define(things={"columns": definition, "keys": ["id"], "sequence_by": "version"})
    values = ", ".join(
        f"{_WIDE_TYPES[kind].format(mix=f'hash(id, version, {name!r})')} AS {name}" for name, kind in columns.items()
    )
    trial.db.execute(
        f"""CREATE TABLE sent AS SELECT id, version, {values} FROM (
              SELECT range AS id, 1 + range // {rows} AS version FROM range({2 * rows})
              UNION ALL SELECT range, 2 FROM range(0, {rows}, 33))"""
    )
    for night in (1, 2):
        count = trial.deliver(night, f"FROM sent WHERE version = {night}")
        trial.time(f"300 columns: night {night}", trial.night(night), count)
    latest = "SELECT id, max(version) AS version FROM sent GROUP BY id"
    trial.expect_rows("silver/things", f"FROM sent SEMI JOIN ({latest}) USING (id, version)")


WORKLOADS = {
    "plain": plain_night,
    "uuid": uuid_keys,
    "year": year_of_updates,
    "scd2": scd2,
    "snapshots": snapshots,
    "scd2-snapshots": scd2_snapshots,
    "columns": many_columns,
}
