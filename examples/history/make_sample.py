"""Write a month of invented flights in the Bureau's layout: python make_sample.py sample.csv"""

import csv
import random
import sys
from datetime import date
from pathlib import Path

# Number, route, local departure, minutes, and the chance of a bad day.
TIMETABLE = [
    (101, "DTW", "JFK", "0600", 110, 0.35),
    (102, "DTW", "LGA", "0700", 105, 0.10),
    (103, "DTW", "JFK", "1130", 110, 0.35),
    (104, "DTW", "LGA", "1200", 105, 0.10),
    (105, "DTW", "ROC", "2030", 75, 0.35),
    (201, "JFK", "ROC", "0845", 80, 0.35),
    (202, "JFK", "ROC", "1530", 80, 0.35),
    (203, "JFK", "DTW", "1000", 125, 0.35),
    (301, "LGA", "ROC", "1030", 80, 0.10),
    (302, "LGA", "ROC", "1430", 80, 0.10),
    (303, "LGA", "ROC", "2000", 80, 0.10),
]
HEADER = [
    *("FL_DATE", "OP_UNIQUE_CARRIER", "OP_CARRIER_FL_NUM", "ORIGIN", "DEST", "CRS_DEP_TIME"),
    *("CRS_ELAPSED_TIME", "CANCELLED", "DIVERTED", "DEP_DELAY", "ARR_DELAY"),
    *("DIV_REACHED_DEST", "DIV_ARR_DELAY", "DIV_ACTUAL_ELAPSED_TIME", "DIV1_AIRPORT"),
]


def outcome(rng: random.Random, risk: float) -> list[object]:
    is_bad, kind = rng.random() < risk, rng.random()
    delay = int(30 + 150 * rng.random()) if is_bad else int(20 * rng.random()) - 8
    if is_bad and kind < 0.25:
        return [1, 0, "", "", "", "", "", ""]
    if is_bad and kind < 0.3:
        return [0, 1, delay, "", 0, "", "", "PIT"]
    return [0, 0, delay, delay - int(15 * rng.random()), "", "", "", ""]


def main(path: str) -> None:
    rng = random.Random(0)
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        for day in range(1, 32):
            for *flight, risk in TIMETABLE:
                writer.writerow([date(2019, 1, day), "ZZ", *flight, *outcome(rng, risk)])


if __name__ == "__main__":
    main(sys.argv[1])
