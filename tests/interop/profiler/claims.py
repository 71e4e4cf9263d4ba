"""Prints each claim of a check, and keeps those that fail."""

failures: list[str] = []


def check(holds: object, claim: str) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {claim}", flush=True)
    if not holds:
        failures.append(claim)
