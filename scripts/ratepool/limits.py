"""The largest input that is accepted. docs/limits.md has the same figures, and a test holds it to them."""

# Files
MAX_MEGABYTES = 250
MAX_UNPACKED_MEGABYTES = 1_000  # of a workbook
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_HEADER_ROW = 1_000
MAX_COUNT = 10**15  # whole numbers are exact as floats up to here

# The config
MAX_NAME_BYTES = 150
MAX_ANALYSES = 2_000  # of one entry, its parts and variants included
MAX_CONFIG_VALUES = 1_000_000  # aliases of aliases can make a short file enormous
MAX_CONFIG_DEPTH = 30
MAX_DRAWS = 1_000_000  # over all chains. So many take minutes and gigabytes
MAX_LESSON_STEPS = 10_000_000  # over all runs, since every step is kept

# Formulas
MAX_COEFFICIENTS = 500
MAX_CELLS = 50_000_000  # rows x coefficients
MAX_GROUPINGS = 20
MAX_GROUPS = 500_000  # over all groupings
MAX_EFFECTS = 10  # of one grouping
MAX_PIECES = 100  # of a spline, or bands
MAX_FORMULA_DEPTH = 200

# Rates
MAX_NEW_ROWS = 100_000
MAX_STRATA = 1_000_000
MAX_ESTIMATES = 20_000  # of poststratified rates
MAX_UNIT_PAGES = 2_000

# Reviews
MAX_STUDIES = 5_000
MAX_SUBGROUPS = 60
MAX_NETWORK_STUDIES = 2_000
MAX_TREATMENTS = 100
MAX_ARMS = 20  # of one study
MAX_NETWORK_COEFFICIENTS = 300
