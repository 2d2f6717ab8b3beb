"""Signatures that only the mocks can verify.

They have the outer form of real ones, since the proxy's own providers drop any that does not.
"""

import base64
import binascii
import hashlib

from .model import require


def digest(text):
    # The first bytes put `+` and `/` in the base64, which a change of alphabet would spoil.
    return (
        b"\xfb\xef\xbe\xfb\x00\xff\xff\xff\xff" + hashlib.sha256(text.encode()).digest()
    )


def protobuf_field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def anthropic(thinking):
    channel = b"\x08\x0c\x18\x02" + protobuf_field(5, digest(thinking))
    envelope = protobuf_field(2, protobuf_field(1, channel)) + b"\x18\x01"
    return base64.b64encode(envelope).decode()


def google(called):
    envelope = protobuf_field(2, protobuf_field(1, b"\x01" + digest(called)))
    return base64.b64encode(envelope).decode()


def seal(text):
    """OpenAI's encrypted content is a Fernet token. This one holds its text in clear."""
    blocks = text.encode() + bytes(16 - len(text.encode()) % 16)
    token = b"\x80" + bytes(24) + blocks + digest(text)[-32:]
    return base64.urlsafe_b64encode(token).decode()


def unseal(sealed):
    try:
        token = base64.urlsafe_b64decode(sealed)
    except binascii.Error:
        token = b""
    text = token[25:-32].rstrip(b"\0").decode(errors="replace")
    require(seal(text) == sealed, f"the encrypted content {sealed:.24} is not verified")
    return text
