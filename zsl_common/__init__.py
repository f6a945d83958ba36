"""What `extractors`, `embeddings` and `zsl_app` all need: errors, files, downloads and ONNX sessions."""

import os

# Each library reads its switch once, while it loads, so they are set before any of them is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
