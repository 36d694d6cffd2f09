"""The simplex paper's Table 1: the size of the local regions, on miniImageNet's validation classes."""

from paper_figures.study import SHOTS, Record, Study, having
from paper_figures.tables import Table, plus_minus, points, task_name
from realdata.benchmark.published import REGION_SIZES

EPISODES = 600
SIZES = (1, 2, 3, 4, 5)
JOINT_SIZES = (2, 3, 4)
READINGS = ("summed", "joint")


def records(study: Study) -> list[Record]:
    found = []
    for shots in SHOTS:
        # At five shots the 1×1 regions are more vertices than dimensions, so the paper has no figure either.
        sizes = {f"simplex@{size}x{size}": size for size in SIZES if (size, shots) in REGION_SIZES}
        sizes |= {f"simplex@{size}x{size}:joint": size for size in JOINT_SIZES}
        results = study.evaluate("miniimagenet", {name: name for name in sizes}, shots, EPISODES, "val")
        for name, size in sizes.items():
            fields = {
                "size": size,
                "reading": READINGS[name.endswith("joint")],
                "published": round(REGION_SIZES[size, shots] / 100, 4),
            }
            found.append(study.source("miniimagenet", "val") | results[name].record() | fields)
    return found


def table(records: list[Record]) -> Table:
    rows = []
    for size in SIZES:
        cells = [f"{size}×{size}"]
        for shots in SHOTS:
            here = having(records, size=size, shots=shots)
            cells += ["".join(map(plus_minus, having(here, reading=reading))) or "–" for reading in READINGS]
            cells.append(points(here[0]["published"]) if here else "–")
        rows.append(cells)
    return Table(
        "The simplex's accuracy in per cent on miniImageNet's validation classes, ± 95 % over "
        f"{records[0]['episodes']:,} episodes. A query's regions are scored one by one and summed, or join the "
        "simplex together; the paper does not say which. 5×5 is the whole map. At five shots the 1×1 regions "
        "fill the space.",
        ["Regions", *(f"{task_name(5, shots)}, {column}" for shots in SHOTS for column in (*READINGS, "quoted"))],
        rows,
    )
