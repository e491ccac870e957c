"""What is declared about a layout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from histnet_dask.io.tables.base import Cells
from histnet_dask.io.tables.header import Header, Row

#: Gives the header from a file's first rows, or None if they are not of its layout.
HeaderReader = Callable[[Sequence[Row], Path], Header | None]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Patterns of columns are matched by `names.spelt_like`, so `p value` covers PValue, p-value and p.value."""

    name: str
    #: How it is recognised, in the manual's words.
    sign: str

    # It is recognised by any of these.
    #: A pattern for each column that it must have.
    columns: tuple[str, ...] = ()
    #: For a file whose first lines are its own.
    opening: HeaderReader | None = None
    #: For a file with no header. It is given the rows of data.
    headerless: HeaderReader | None = None

    #: What its starts count from, where it has any.
    base: int | None = None
    #: Whether its column of lengths can tell what starts count from, as it can where each row is one interval.
    lengths_tell_base: bool = True
    #: What stands between the exons' positions, where a row lists them.
    exon_separator: str = ""
    #: The pattern of its column of ids.
    id: str = ""
    #: The pattern of the columns that describe rows, whatever they hold.
    describing: str = ""
    #: Patterns of its variables, the best first. The first that matches is taken, and other columns are left out.
    values: tuple[str, ...] = ()
    #: The pattern of a variable's heading. Its group, like that of `values`, is the variable's name.
    #: Where some headings match, other numbers describe rows.
    heading: str = ""
    #: Variables are named by paths, which lose their folders and endings.
    named_by_files: bool = False

    #: The pattern of the ids of rows that are no features.
    not_features: str = ""
    #: The pattern of the columns that mark such a row, and of the mark.
    flags: str = ""
    flag: str = r"\+"

    #: The number that it writes for a missing value.
    missing: float | None = None
    #: An empty value is a region with no coverage, and so 0.
    empty_is_zero: bool = False
    #: Its values are TRUE and FALSE.
    truth_values: bool = False
    #: Whether whole numbers in it may be counts of reads.
    may_be_counts: bool = True
    #: It has a gene's raw count, which says little until it is divided by the gene's length.
    gene_counts: bool = False
    #: Its rows are groups of proteins, with their genes in a column.
    is_proteins: bool = False

    #: What the fields above cannot say, such as averaging bins.
    reshape: Callable[[Cells], Cells] | None = None
    #: What the command and the manual say of it, beyond the fields above.
    remark: str = ""
    #: It cannot be imported, and this is what to do.
    refusal: str = ""

    def treatment(self) -> list[str]:
        """What reading it does, in words."""
        if self.refusal:
            return [f"refused: {self.refusal}"]
        said = [self.remark] if self.remark else []
        if self.named_by_files:
            said.append("variables are named by their files")
        if self.missing is not None:
            said.append(f"{self.missing:g} is missing")
        if self.empty_is_zero:
            said.append("nan is no coverage, and so 0")
        return said
