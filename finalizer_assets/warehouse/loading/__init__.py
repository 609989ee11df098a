"""Takes delivered files into a load's table: exactly, or not at all.

Every function here works inside its caller's transaction, which must be rolled back if it raises.
"""

from finalizer_assets.warehouse.loading.bookkeeping import (
    CREATE_BOOKKEEPING,
    Delivery,
    State,
    list_deliveries,
)
from finalizer_assets.warehouse.loading.context import LoadContext, Loaded
from finalizer_assets.warehouse.loading.corrections import forget, owns, reload
from finalizer_assets.warehouse.loading.intake import load
from finalizer_assets.warehouse.loading.ordering import natural_order
from finalizer_assets.warehouse.loading.tables import create_empty

__all__ = [
    "CREATE_BOOKKEEPING",
    "Delivery",
    "LoadContext",
    "Loaded",
    "State",
    "create_empty",
    "forget",
    "list_deliveries",
    "load",
    "natural_order",
    "owns",
    "reload",
]
