"""`ell evaluate`: the protocol of the paper's section 4, and its tables and figures."""
