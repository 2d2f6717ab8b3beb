"""Data that several scenarios send."""

import base64

# A blue square. Its base64 has `+` and `/`, which google-genai sends as `-` and `_`.
PNG_BASE64 = (
    "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAIAAABLbSncAAAAEUlEQVR4"
    "nGMQ4r6NFTEMLQkAB/A+AQygFm4AAAAASUVORK5CYII="
)
PNG = base64.b64decode(PNG_BASE64)
