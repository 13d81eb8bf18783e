"""Writes a synthetic case-control study: study.bed, .bim and .fam, and covariates.txt.

Risk rises with age and with rs10. rs20 and rs30 raise it only together. 1% of calls are missing.
"""

import math
import random
from pathlib import Path

SAMPLES, VARIANTS = 1200, 200
BITS = {2: 0b00, None: 0b01, 1: 0b10, 0: 0b11}

random.seed(0)
counts = [random.choices([0, 1, 2], [1, 2, 1], k=SAMPLES) for _ in range(VARIANTS)]
fam, covariates = [], ["FID IID age\n"]
for n in range(SAMPLES):
    age = round(random.gauss(55, 10))
    pair = (counts[20][n] - 1) * (counts[30][n] - 1)
    odds = math.exp((age - 55) / 12 + 0.9 * (counts[10][n] - 1) + 1.6 * pair)
    is_case = random.random() < odds / (1 + odds)
    fam.append(f"F{n} I{n} 0 0 {random.choice('12')} {1 + is_case}\n")
    covariates.append(f"F{n} I{n} {age}\n")

bed = bytearray(b"\x6c\x1b\x01")
for variant in counts:
    calls = [BITS[None if random.random() < 0.01 else count] for count in variant]
    bed += bytes(sum(calls[at + k] << 2 * k for k in range(4)) for at in range(0, SAMPLES, 4))

Path("study.bed").write_bytes(bed)
Path("study.bim").write_text("".join(f"1 rs{n} 0 {1000 * n + 1} A G\n" for n in range(VARIANTS)))
Path("study.fam").write_text("".join(fam))
Path("covariates.txt").write_text("".join(covariates))
