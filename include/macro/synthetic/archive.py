"""Packs a table as Statistics Canada does."""

import codecs
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

#: The columns that follow a table's dimensions.
TRAILING_COLUMNS = (
    "UOM", "UOM_ID", "SCALAR_FACTOR", "SCALAR_ID", "VECTOR", "COORDINATE", "VALUE", "STATUS", "SYMBOL", "TERMINATED",
    "DECIMALS",
)  # fmt: skip


def write_zip(path: Path, product_id: str, rows: pa.RecordBatchReader) -> Path:
    """The same rows give the same bytes. Only one batch is in memory at a time."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(f"{product_id}.csv", "w", force_zip64=True) as member:
            member.write(codecs.BOM_UTF8)
            options = pyarrow.csv.WriteOptions(quoting_style="all_valid", batch_size=8192)
            with pyarrow.csv.CSVWriter(member, rows.schema, write_options=options) as writer:
                for batch in rows:
                    writer.write_batch(pa.record_batch([column.fill_null("") for column in batch], rows.schema))
        with archive.open(f"{product_id}_MetaData.csv", "w") as member:
            member.write(f'"Cube Title","Product Id"\n"Synthetic figures","{product_id}"\n'.encode("utf-8-sig"))
    return path
