"""`singable migrate`"""

from singable.cli.backends import open_engine
from singable.cli.options import CatalogueOption, Json
from singable.cli.output import print_json
from singable.terminal import notice


def migrate(catalogue: CatalogueOption = None, as_json: Json = False) -> None:
    """Make the catalogue's tables, or bring them to this release's format. Loads no models."""
    with open_engine(catalogue) as engine:
        facts = engine.migrate()
    if as_json:
        print_json(facts)
    notice(f"{facts['catalogue']} is ready for format {facts['format']}")
