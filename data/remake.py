"""Remake the stored results that are out of date. It can be stopped, and goes on where it was.

Usage: python -m data.remake [CHAPTER | CHAPTER/NAME]...
The fits to people are remade only if ZOROWITZ and DERCON, in the environment, name their sources.
"""

import json
import os
import re
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from typing import Any

from data import probes
from mrl.book.files import DATA
from mrl.experiments.objects import files_beside
from mrl.experiments.storage import load, produce, save
from mrl.experiments.sweeps import read_spec

SCRIPTS = {"error_rates": (), "people": ("ZOROWITZ", "DERCON")}
"""Results that a script in data/fitting makes, each with the sources that it must be given."""


def sweep_files() -> list[Path]:
    return sorted(DATA.glob("*/*.yaml"))


def why_out_of_date(spec: Path) -> str:
    """Nothing, if the result beside this sweep file is what it and today's code would give."""
    work, result = read_spec(spec), spec.with_suffix(".nc")
    if not result.exists():
        return "it has not been made"
    recorded = load(result).attrs
    if "probes" not in recorded:
        return "it was not made by `make data`"
    then, now = (json.loads(each["settings"]) for each in (recorded, work.attributes))
    # An argument that has been added since then had its default.
    usual = {name: each.default for name, each in work.experiment.arguments.items()}
    if usual | then != usual | now:
        return "its sweep file has changed"
    with files_beside(spec):
        changed = next(probes.changed(json.loads(recorded["probes"])), None)
    return f"the code now computes something else for {changed}" if changed else ""


def remake(spec: Path) -> None:
    work, file = read_spec(spec), spec.with_suffix(".nc")
    with files_beside(spec):
        stamp = [{"probe": p, "numbers": probes.numbers_from(p)} for p in probes.probes_of(work)]
    result = produce(work, file, None, overwrite=True, progress=True)
    save(result.assign_attrs(probes=json.dumps(stamp)), file)


def _stamp_of(script: Path) -> dict[str, Any]:
    """The script's own code, less comments; and what the models and the fitting compute."""
    sources = (script, script.with_name("populations.py"))
    text = "".join(re.sub(r"\s*# .*", "", file.read_text("utf-8")) for file in sources)
    code = sha256(text.encode()).hexdigest()[:16]
    models = probes.numbers_from({"experiment": "recover_models"} | probes.SMALL["recover_models"])
    return {"script": code, "numbers": [models[0], *probes.numbers_from_fitting()]}


def why_script_is_out_of_date(source: Path) -> str:
    stamp = source.with_suffix(".probes")
    if not stamp.exists():
        return "it has not been made"
    then, now = json.loads(stamp.read_bytes()), _stamp_of(source)
    if then["script"] != now["script"]:
        return "its script has changed"
    return "" if probes.agree(then["numbers"], now["numbers"]) else "fitting has changed"


def remake_by_script(script: Path) -> None:
    needed, stamp = SCRIPTS[script.stem], script.with_suffix(".probes")
    if not all(name in os.environ for name in needed):
        print(f"  left as it is: set {' and '.join(needed)} to the files of data/README.md")
        return
    if stamp.exists():  # without one, the result is a part of this same work, to be resumed
        script.with_suffix(".json").unlink(missing_ok=True)
        stamp.unlink()
    subprocess.run([sys.executable, script, *(os.environ[name] for name in needed)], check=True)
    stamp.write_text(json.dumps(_stamp_of(script)) + "\n", encoding="utf-8")


def scripts() -> list[Path]:
    return [DATA / "fitting" / f"{name}.py" for name in SCRIPTS]


def main(wanted: list[str]) -> None:
    jobs: list[Any] = [(spec, why_out_of_date, remake) for spec in sweep_files()]
    jobs += [(script, why_script_is_out_of_date, remake_by_script) for script in scripts()]
    for source, why, make in jobs:
        name = source.relative_to(DATA).with_suffix("").as_posix()
        if not wanted or {name, source.parent.name} & set(wanted):
            reason = why(source)
            print(f"{name}: {reason or 'up to date'}", flush=True)
            if reason:
                make(source)


if __name__ == "__main__":
    main(sys.argv[1:])
