"""Functions that several test modules of this directory use. All test ads are model-written."""

import csv
import io
import zipfile

from jobads.ads.reader import read_ads


def format_csv(rows, separator=",", line_end="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue()


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def read_fields(path, *field_names, labelled=True, **options):
    """Return a tuple of the named fields, or the single named field, for each ad in `path`."""
    ads = read_ads(path, labelled=labelled, **options).ads
    rows = [tuple(getattr(ad, name) for name in field_names) for ad in ads]
    return rows if len(field_names) > 1 else [row[0] for row in rows]
