"""A small study with every kind of step, and the ways in which people change one."""

import os
import shutil

import numpy as np
import pandas as pd

from histnet_dask.simulate.series import simulate_series
from tests.helpers import write_marks

GENES = 120
SECTIONS = {
    "import": {"table": "tables/extra.tsv", "expression": "m005"},
    "count": {"sheet": "sheets/samples.tsv", "annotation": "genes.gtf"},
    "series": {"layers": {"rna": "quant", "protein": "protein.tsv"}, "links": "transcript_protein.tsv"},
    "spcn": {"bootstraps": 10, "folds": 3, "antibodies": "antibodies.tsv", "data": ["x", "y"]},
    "compare": {"bootstraps": 0, "data": ["x", "y"]},
    "bayes": {"data": "x", "search": "greedy", "trials": 1, "null_trials": 0, "folds": 2, "enzymes": "enzymes.tsv"},
    "bayes-settings": {
        "data": "y",
        "search": "greedy",
        "trials": 1,
        "folds": 2,
        "try_levels": [2],
        "leave_out": "none",
    },
    "profiles": {"gene_sets": "sets.gmt", "clusters": 3},
    "units": {},
}
OPTIONS = [
    ("import", "exclude", ["m000"]),
    ("import", "name", "renamed"),
    ("count", "regions", "tss:1500"),
    ("count", "duplicates", "drop"),
    ("count", "blacklist", "blacklist.bed"),
    ("count", "select", "representative"),
    ("count", "normalise", "length"),
    ("count", "min_mapq", 5),
    ("spcn", "transform", "log"),
    ("spcn", "seed", 3),
    ("compare", "as", "both"),
    ("compare", "folds", 10),
    ("bayes", "levels", 2),
    ("bayes-settings", "prior", 4.0),
    ("profiles", "data", "x"),
    ("units", "alpha", 0.1),
]


def _toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    return repr(value)


class Lab:
    def __init__(self, folder, seed):
        self.folder, self.rng = folder, np.random.default_rng(seed)
        self.sections = {command: dict(options) for command, options in SECTIONS.items()}
        for name in ("tables", "sheets", "tracks"):
            (folder / name).mkdir(parents=True)
        write_marks(folder / "tables/extra.tsv", GENES)
        self._write_tracks()
        self._write_series()
        exon = 'chr1\ts\texon\t{}\t{}\t.\t+\t.\tgene_id "g{i}"; transcript_id "t{i}"; gene_name "N{i}";\n'
        self.write("genes.gtf", "".join(exon.format(9000 * i + 3000, 9000 * i + 6000, i=i) for i in range(GENES)))
        self.write("blacklist.bed", "chr1\t0\t30000\n")
        self.write("antibodies.tsv", "target\tcross_reacts\nA\tB\nB\tC\n")
        self.write("enzymes.tsv", "mark\tenzyme\trole\nA\tE1\twriter\nB\tE2\teraser\n")
        self.write(
            "sets.gmt", "".join(f"s{k}\t\t" + "\t".join(f"g{i}" for i in range(k, GENES, 3)) + "\n" for k in (0, 1))
        )
        self.save()

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def _write_tracks(self):
        self.sheet = []
        for cell_type in "xy":
            level = self.rng.normal(size=GENES)
            for mark in "ABCD":
                level = 0.7 * level + 0.7 * self.rng.normal(size=GENES)
                for replicate in "12" if mark == "A" else "1":
                    gene = np.repeat(np.arange(GENES), self.rng.poisson(25 * np.exp(0.6 * level)))
                    starts = 9000 * gene + self.rng.integers(1100, 4900, len(gene))
                    name = f"tracks/{cell_type}{mark}{replicate}.bed"
                    self.write(name, "".join(f"chr1\t{start}\t{start + 50}\n" for start in starts))
                    row = {"file": f"../{name}", "mark": mark, "cell_type": cell_type, "replicate": replicate}
                    self.sheet.append(row | {"role": "mark"})
        self.write("tracks/rna.tsv", "gene\tTPM\n" + "".join(f"g{i}\t{i * 7 % 31}.5\n" for i in range(GENES)))
        row = {"file": "../tracks/rna.tsv", "mark": "mRNA", "cell_type": "x", "replicate": "1"}
        self.sheet.append(row | {"role": "expression"})

    def _write_series(self):
        simulate_series(45, "white", 0).write(self.folder)
        for sample, values in pd.read_csv(self.folder / "rna.tsv", sep="\t", index_col=0).items():
            (self.folder / "quant" / sample).mkdir(parents=True)
            table = pd.DataFrame({"Name": values.index, "TPM": values.to_numpy(), "NumReads": 1})
            table.to_csv(self.folder / "quant" / sample / "quant.sf", sep="\t", index=False)

    def save(self):
        text = "".join(
            f"[{command}]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in options.items())
            for command, options in self.sections.items()
        )
        self.write("s.toml", text)
        pd.DataFrame(self.sheet).to_csv(self.folder / self.sections["count"]["sheet"], sep="\t", index=False)

    def pick(self, choices):
        choices = list(choices)
        return choices[self.rng.integers(len(choices))]

    def inputs(self):
        files = (file for file in self.folder.rglob("*") if file.is_file() and "s.zarr" not in file.parts)
        return sorted(file for file in files if file.suffix != ".html")

    def track_of(self, row):
        return (self.folder / "sheets" / row["file"]).resolve()

    def tracks(self):
        return [row for row in self.sheet if row["file"].endswith(".bed")]


# Edits that change nothing.


def touch(lab):
    for file in lab.inputs():
        if lab.rng.random() < 0.5:
            os.utime(file, (1e9, 1e9 + lab.rng.integers(1000)))


def move_study(lab):
    lab.folder = lab.folder.rename(lab.folder.with_name(lab.folder.name + "m"))


def copy_study(lab):
    original = lab.folder
    lab.folder = shutil.copytree(original, original.with_name(original.name + "c"), copy_function=shutil.copy)
    shutil.rmtree(original)


def spell_out_a_default(lab):
    lab.sections["bayes"]["max_parents"] = 8


def rename_tracks_folder(lab):
    old = lab.track_of(lab.sheet[0]).parent
    new = old.rename(old.with_name(old.name + "r"))
    for row in lab.sheet:
        row["file"] = row["file"].replace(f"/{old.name}/", f"/{new.name}/")


def rename_track(lab):
    row = lab.pick(lab.tracks())
    new = lab.track_of(row).rename(lab.track_of(row).with_stem(lab.track_of(row).stem + "n"))
    row["file"] = f"../{new.parent.name}/{new.name}"


#: The store records the names of files, so these change it, though no result.
RENAMINGS = [rename_tracks_folder, rename_track]
HARMLESS = [touch, move_study, copy_study, spell_out_a_default, *RENAMINGS]


def lose_a_chunk(lab):
    """Returns its entry."""
    chunk = lab.pick(sorted((lab.folder / "s.zarr").rglob("c.*")))
    chunk.unlink()
    return "/".join(chunk.relative_to(lab.folder / "s.zarr").parts[:2])


# Edits that may change something.


def change_option(lab):
    command, key, value = lab.pick(OPTIONS)
    if lab.sections[command].pop(key, None) != value:
        lab.sections[command][key] = value


def change_count_option(lab):
    _, key, value = lab.pick(option for option in OPTIONS if option[0] == "count")
    if lab.sections["count"].pop(key, None) != value:
        lab.sections["count"][key] = value


def change_role(lab):
    chosen = lab.pick(lab.tracks())
    role = "control" if chosen["role"] == "mark" else "mark"
    for row in lab.sheet:
        if (row["mark"], row["cell_type"]) == (chosen["mark"], chosen["cell_type"]):
            row["role"] = role


def change_cell(lab):
    row, column = lab.pick(lab.sheet), lab.pick(["mark", "replicate", "cell_type"])
    row[column] = lab.pick({"mark": "AEF", "replicate": "34", "cell_type": "xy"}[column])


def shuffle_rows(lab):
    lab.rng.shuffle(lab.sheet)


def drop_row(lab):
    lab.sheet.remove(lab.pick(lab.sheet))


def add_or_drop_cell_type(lab):
    if any(row["cell_type"] == "z" for row in lab.sheet):
        lab.sheet = [row for row in lab.sheet if row["cell_type"] != "z"]
    else:
        lab.sheet += [row | {"cell_type": "z"} for row in lab.sheet if row["cell_type"] == "y"]


def rename_table(lab):
    old = lab.folder / lab.sections["import"]["table"]
    lab.sections["import"]["table"] = f"tables/{old.rename(old.with_stem(old.stem + 't')).name}"


def _drop_a_line(lab, file):
    lines = file.read_text().splitlines(keepends=True)
    del lines[lab.rng.integers(1, max(2, len(lines))) % len(lines)]
    file.write_text("".join(lines))


def shorten_track(lab):
    _drop_a_line(lab, lab.track_of(lab.pick(lab.sheet)))


def shorten_other_input(lab):
    names = ["genes.gtf", "sets.gmt", "antibodies.tsv", "enzymes.tsv", "protein.tsv", "transcript_protein.tsv"]
    _drop_a_line(lab, lab.folder / lab.pick([*names, lab.sections["import"]["table"]]))


def rename_a_gene(lab):
    lab.write("genes.gtf", (lab.folder / "genes.gtf").read_text().replace('"N', '"NN', 1))


def edit_keeping_size_and_time(lab):
    file = lab.track_of(lab.pick(lab.tracks()))
    before, lines = file.stat(), file.read_text().splitlines(keepends=True)
    lines[-1] = next(line for line in lines if len(line) == len(lines[-1]))
    file.write_text("".join(lines))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def remove_a_sample_folder(lab):
    shutil.rmtree(lab.pick(sorted((lab.folder / "quant").iterdir())))


def add_a_sample_folder(lab):
    sample = lab.pick(sorted((lab.folder / "quant").iterdir()))
    shutil.copytree(sample, sample.with_name(sample.name + "1"), dirs_exist_ok=True)


CHANGES = [
    change_option,
    change_count_option,
    change_role,
    change_cell,
    shuffle_rows,
    drop_row,
    add_or_drop_cell_type,
    rename_table,
    shorten_track,
    shorten_other_input,
    rename_a_gene,
    edit_keeping_size_and_time,
    remove_a_sample_folder,
    add_a_sample_folder,
]


# Commands by hand, as the words after `histnet`.


def fit_by_hand(lab):
    return "spcn", lab.folder / "s.zarr", "x", "--bootstraps", 0, "--folds", 4


def import_by_hand(lab):
    return "import", lab.folder / "s.zarr", "y", write_marks(lab.folder / "other.tsv", GENES, seed=5), "--force"


def count_by_hand(lab):
    lab.write("sheets/more.csv", f"file,mark,cell_type\n{lab.pick(lab.tracks())['file']},Z,x\n")
    options = lab.sections["count"] | {"annotation": lab.folder / "genes.gtf"}
    flags = [
        word
        for key in ("annotation", "regions", "select", "normalise")
        if key in options
        for word in (f"--{key}", options[key])
    ]
    return "count", lab.folder / "s.zarr", lab.folder / "sheets/more.csv", *flags


BY_HAND = [fit_by_hand, import_by_hand, count_by_hand]
