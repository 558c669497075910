from ..kernel.part import Part

PART = Part(
    service="Upkeep",
    sentences={
        "record.outgrown": "the record is past its size cap, with nothing left to archive or erase",
    },
)
