"""Which pair of tables holds a metric. sql/schema.sql says why there are two."""
from clickhouse import Sql, literal

TIME = "time"


def tables_of(metric: str) -> dict[str, Sql]:
    """The fields through which one statement serves both pairs."""
    if metric == TIME:
        return {"stacks": Sql("stacks"), "loads": Sql("loads"), "of_metric": Sql("1 = 1"),
                "fullness": Sql("(total, attempt)")}
    # A level can fall, so the fuller copy of a trace need not have the greater total.
    return {"stacks": Sql("metric_stacks"), "loads": Sql("metric_loads"),
            "of_metric": Sql(f"metric = {literal(metric)}"),
            "fullness": Sql("(duration, total, attempt)")}
