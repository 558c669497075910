import io
import tarfile


def named(content):
    file = io.BytesIO(content)
    file.name = "a.backup"
    return file


def tarred(parts, form=tarfile.DEFAULT_FORMAT):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w", format=form) as tar:
        for name, data in parts.items():
            (part := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(part, io.BytesIO(data))
    return out.getvalue()
