"""Orders in the shape and mix of the peers' generator, made in SQL: 2% resent, 3% updates and 0.5% unreadable."""

from benchmarks import FIRST_DAY
from benchmarks.wide.trial import Trial

ORDERED_KEY = "'S' || store || '-' || strftime(placed, '%y%m%d') || '-' || n"
RANDOM_KEY = f"md5({ORDERED_KEY})::UUID::VARCHAR"

_ORDERS = """
WITH events AS (
  SELECT range AS n, 0 AS age FROM range({new})
  UNION ALL SELECT range, 0 FROM range(0, {new}, 50)
  UNION ALL SELECT DISTINCT hash(range, {night}) % {new}, 1 + hash({night}, range, 'age') % {reach}
  FROM range({updates})),
orders AS (
  SELECT *, DATE '{first}' + ({night} - 1 - age)::INT AS placed, 1 + n // 1842 AS store,
    (hash(placed, n::BIGINT) >> 1)::BIGINT AS mix, to_seconds(8 * 3600 + mix % 50400) AS clock
  FROM events)
SELECT {key} AS order_id, store::VARCHAR AS store, printf('98%08d', mix % 100000000) AS cust_mobile,
  if(age = 0 AND n % 200 = 199, 'n/a', printf('%d.%02d', 10 + mix % 4990, mix % 97)) AS amt,
  ['upi', 'card', 'cash'][1 + mix % 3] AS pay_mode, strftime(placed + clock, '%d/%m/%Y %H:%M:%S') AS order_time,
  [' hyderabad ', 'MUMBAI', 'Pune ', 'delhi', 'Chennai'][1 + orders.store::INT % 5] AS city,
  if(age = 0, 'PAID', ['CANCELLED', 'DELIVERED'][1 + (mix + age::INT) % 2]) AS status,
  strftime(placed + age::INT + clock, '%Y-%m-%dT%H:%M:%S') AS updated_at
FROM orders ORDER BY orders.store, age, n
"""


def make_orders(
    trial: Trial, night: int, new: int, *, updates: int | None = None, reach: int = 3, key: str = ORDERED_KEY
) -> str:
    """Adds the night's records to the table `sent`, and gives a query for them. Updates go back `reach` nights."""
    updates = 0 if night == 1 else new * 3 // 100 if updates is None else updates
    reach = max(min(reach, night - 1), 1)
    sql = _ORDERS.format(night=night, new=new, updates=updates, reach=reach, key=key, first=FIRST_DAY)
    trial.db.execute(f"CREATE OR REPLACE TABLE tonight AS {sql}")
    trial.db.execute("CREATE TABLE IF NOT EXISTS sent AS FROM tonight LIMIT 0; INSERT INTO sent FROM tonight")
    return "FROM tonight"


def deliver_orders(trial: Trial, night: int, key: str = ORDERED_KEY) -> int:
    return trial.deliver(night, make_orders(trial, night, trial.records, key=key))
