"""Users' files: FluCoMa JSON, CSV, TSV and NumPy. Pure functions whose values pickle."""
