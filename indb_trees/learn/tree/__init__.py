"""Growing trees from histograms. It is numpy alone, and knows no SQL."""
