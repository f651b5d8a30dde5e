class TrustgapError(Exception):
    """Bad input or a fault, told in one sentence that names the cause and the way out."""
