"""Everything on disk: tranches and markers in the root, and this machine's state in the local folder."""
