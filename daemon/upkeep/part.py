from ..kernel.part import Part

PART = Part(service="Upkeep")
