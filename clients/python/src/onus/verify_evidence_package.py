#!/usr/bin/env python3
"""Verify an evidence package (earl-evidence-package/1) offline.

    python verify_evidence_package.py evidence.json --pin-key KEY_ID

A package carries its own key, so without --pin-key anyone may have issued a valid one. Take the key id from
somewhere other than the package. The exit status is 0 when no check fails, and 1 otherwise.

This file needs only Python 3.8 or later. It checks the signature with the `cryptography` package if that is
installed, and otherwise with the RFC 8032 verifier below.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import math
import re
import sys
from pathlib import Path
from typing import Any, Callable, NamedTuple, TypedDict

__all__ = ["Check", "Report", "verify_package"]

FORMAT = "earl-evidence-package/1"
VOUCHER_FORMAT = "onus-voucher/1"
MAX_BYTES = 64 << 20
MAX_DEPTH = 128
# Longer integers take quadratic time to convert, and newer Pythons refuse them.
MAX_INTEGER_DIGITS = 4300


class Check(TypedDict):
    """One check. `ok` is None if it did not run."""

    name: str
    ok: bool | None
    detail: str


class Report(TypedDict):
    """`valid` says that no check failed. `payload_sha256` is recomputed, not copied from the package."""

    valid: bool
    checks: list[Check]
    payload_sha256: str | None


def verify_package(data: bytes, pin_key: str | None = None) -> Report:
    """Verify the bytes of a package file. `pin_key` is the id of the key that must have signed it,
    or have vouched for the key that did.

    It takes bytes because an ordinary JSON parser would hide a duplicate member.
    """
    try:
        package = _read(data)
    except ValueError as error:
        unreadable = Check(name="format", ok=False, detail=str(error))
        return Report(valid=False, checks=[unreadable], payload_sha256=None)
    signed = _canonical({name: value for name, value in package.items() if name != "signature"})
    digest = _sha256(signed)
    checks = [
        _run("format", lambda: _states(package, "format", FORMAT)),
        _run("key_id", lambda: _states(package, "issuer.key_id", _sha256(_public_key(package)))),
        _run("payload_sha256", lambda: _states(package, "signature.payload_sha256", digest)),
        _run("signature", lambda: _check_signature(package, signed)),
        _run("pinned_key", lambda: _check_pin(package, pin_key)),
        _run(
            "candidate_text_sha256",
            lambda: _check_digest(package, "request.candidate_text", str, "request.candidate_text_sha256"),
        ),
        _run(
            "substrate_identity",
            lambda: _check_digest(package, "subject.identity", dict, "subject.substrate_identity"),
        ),
    ]
    valid = all(check["ok"] is not False for check in checks)
    return Report(valid=valid, checks=checks, payload_sha256=digest)


# The checks. Each returns what it showed, or raises ValueError with why it failed.


class _NotRun(Exception):
    """There is nothing to check."""


def _run(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name=name, ok=True, detail=check())
    except ValueError as why:
        return Check(name=name, ok=False, detail=str(why))
    except _NotRun as why:
        return Check(name=name, ok=None, detail=str(why))


def _check_signature(package: dict[str, Any], signed: bytes) -> str:
    key = _public_key(package)
    _states(package, "signature.algorithm", "Ed25519")
    if not _signature_holds(key, signed, _hex(package, "signature.value", 64)):
        raise ValueError("the issuer's key did not sign this content")
    return "the issuer's key signed this content"


def _check_pin(package: dict[str, Any], pin_key: str | None) -> str:
    """The pin is held against the key itself, never against the id that the package states."""
    if pin_key is None:
        raise _NotRun("no key was pinned, so anyone may have issued it")
    key_id = _sha256(_public_key(package))
    if pin_key.lower() == key_id:
        return "the issuer's key is pinned"
    if _get(package, "issuer.voucher") is None:
        raise ValueError(f"the issuer's key, {key_id}, is not pinned")
    return _check_voucher(package, pin_key)


def _check_voucher(package: dict[str, Any], pin_key: str) -> str:
    """A root key's word that the issuer's key may sign for a term."""
    _states(package, "issuer.voucher.format", VOUCHER_FORMAT)
    names = ["format", "instance_id", "key", "not_before", "not_after"]
    *_, not_before, not_after = lines = [_text(package, f"issuer.voucher.{name}") for name in names]
    if not all(
        re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", it, re.ASCII) for it in (not_before, not_after)
    ):
        raise ValueError("the voucher's times must be like 2026-01-31T23:59:59Z")
    root, signature = _hex(package, "issuer.voucher.root", 32), _hex(package, "issuer.voucher.signature", 64)
    if not _signature_holds(root, "".join(f"{line}\n" for line in lines).encode(), signature):
        raise ValueError("the voucher's root did not sign it")
    if _hex(package, "issuer.voucher.key", 32) != _public_key(package):
        raise ValueError("the voucher is for another key than the issuer's")
    if pin_key.lower() != _sha256(root):
        raise ValueError(f"the issuer's root key, {_sha256(root)}, is not pinned")
    # Times in UTC sort as their text does, down to the second.
    issued_at = _text(package, "issued_at")
    if len(issued_at) < 19 or not not_before[:19] <= issued_at[:19] <= not_after[:19]:
        raise ValueError(f"{_quoted(issued_at)} is outside the key's term, {not_before} to {not_after}")
    return "a pinned key vouches for the issuer's"


def _check_digest(package: dict[str, Any], path: str, kind: type, digest_path: str) -> str:
    content = _get(package, path)
    if content is None and _get(package, digest_path) is None:
        raise _NotRun(f"the package has no {path}")
    if not isinstance(content, kind):
        raise ValueError(f"{path} is missing or mistyped")
    hashed = content.encode() if isinstance(content, str) else _canonical(content)
    return _states(package, digest_path, _sha256(hashed))


def _public_key(package: dict[str, Any]) -> bytes:
    key = _hex(package, "issuer.public_key", 32)
    if _decode_point(key) is None:
        raise ValueError("issuer.public_key is not an Ed25519 key")
    return key


def _states(package: dict[str, Any], path: str, expected: str) -> str:
    found = _text(package, path)
    if found != expected:
        raise ValueError(f"{path} is {_quoted(found)}, not {expected}")
    return expected


def _hex(package: dict[str, Any], path: str, length: int) -> bytes:
    text = _text(package, path)
    if len(text) != 2 * length or not re.fullmatch("[0-9a-fA-F]*", text):
        raise ValueError(f"{path} must be {2 * length} hex digits")
    return bytes.fromhex(text)


def _text(package: dict[str, Any], path: str) -> str:
    value = _get(package, path)
    if not isinstance(value, str):
        raise ValueError(f"{path} is missing or not a string")
    return value


def _get(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _quoted(text: str) -> str:
    """Text from the package, made short and safe for a terminal."""
    return json.dumps(text[:80]) + ("..." if len(text) > 80 else "")


# Strict JSON, and its canonical bytes.


def _read(data: bytes) -> dict[str, Any]:
    too_deep = ValueError(f"the JSON nests more than {MAX_DEPTH} deep")
    if len(data) > MAX_BYTES:
        raise ValueError(f"the package is larger than {MAX_BYTES >> 20} MiB")
    try:
        package = json.loads(
            data.decode("utf-8-sig"),
            object_pairs_hook=_unique_members,
            parse_int=_integer,
            parse_float=_finite,
            parse_constant=_finite,
        )
        _canonical(package)
    except UnicodeDecodeError as error:
        raise ValueError(f"not UTF-8, at byte {error.start + 1}") from None
    except UnicodeEncodeError:
        raise ValueError("a string holds half of a surrogate pair") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON: {error}") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(package, dict):
        raise ValueError("a package must be a JSON object")
    if _nests_deeper(package, MAX_DEPTH):
        raise too_deep
    return package


def _unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = {}
    for name, value in pairs:
        if name in members:
            raise ValueError(f"the member {_quoted(name)} appears twice")
        members[name] = value
    return members


def _integer(literal: str) -> int:
    if len(literal.lstrip("-")) > MAX_INTEGER_DIGITS:
        raise ValueError(f"an integer has more than {MAX_INTEGER_DIGITS} digits")
    return int(literal)


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError(f"{_quoted(literal)} is outside the range of a double")
    return number


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, (dict, list)):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(child, levels - 1) for child in children)


def _canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


# Ed25519 (RFC 8032, section 5.1). Every input is public, so nothing needs to take constant time.

_P = 2**255 - 19
_ORDER = 2**252 + 27742317777372353535851937790883648493
_D = -121665 * pow(121666, -1, _P) % _P


class _Point(NamedTuple):
    """In extended coordinates: the point is (x/z, y/z), and t = xy/z."""

    x: int
    y: int
    z: int
    t: int


def _signature_holds(key: bytes, message: bytes, signature: bytes) -> bool:
    try:
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    except ImportError:
        return _equation_holds(key, message, signature)
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except InvalidSignature:
        return False
    return True


def _equation_holds(key: bytes, message: bytes, signature: bytes) -> bool:
    """The cofactorless equation, as in OpenSSL: [s]B - [k]A must encode to the very bytes of R."""
    r, s = signature[:32], int.from_bytes(signature[32:], "little")
    a, base = _decode_point(key), _decode_point((4 * pow(5, -1, _P) % _P).to_bytes(32, "little"))
    if a is None or base is None or s >= _ORDER:
        return False
    k = int.from_bytes(hashlib.sha512(r + key + message).digest(), "little") % _ORDER
    minus_a = a._replace(x=-a.x, t=-a.t)
    return _encode_point(_add(_multiply(s, base), _multiply(k, minus_a))) == r


def _decode_point(encoded: bytes) -> _Point | None:
    """Like OpenSSL, it takes a key whose encoding is not canonical, so that both ways give one answer."""
    sign, y = divmod(int.from_bytes(encoded, "little"), 2**255)
    square = (y * y - 1) * pow(_D * y * y + 1, -1, _P) % _P
    candidate = pow(square, (_P + 3) // 8, _P)
    for root in (candidate, candidate * pow(2, (_P - 1) // 4, _P) % _P):
        if root * root % _P == square:
            x = root if root % 2 == sign else _P - root
            return _Point(x, y, 1, x * y)
    return None


def _encode_point(point: _Point) -> bytes:
    inverse = pow(point.z, -1, _P)
    x, y = point.x * inverse % _P, point.y * inverse % _P
    return (y + x % 2 * 2**255).to_bytes(32, "little")


def _add(p: _Point, q: _Point) -> _Point:
    a, b = (p.y - p.x) * (q.y - q.x), (p.y + p.x) * (q.y + q.x)
    c, d = 2 * _D * p.t * q.t, 2 * p.z * q.z
    e, f, g, h = b - a, d - c, d + c, b + a
    return _Point(e * f % _P, g * h % _P, f * g % _P, e * h % _P)


def _multiply(scalar: int, point: _Point) -> _Point:
    total = _Point(0, 1, 1, 0)
    for bit in f"{scalar:b}":
        total = _add(total, total)
        if bit == "1":
            total = _add(total, point)
    return total


# The command.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("package", type=Path, help="the package file")
    parser.add_argument("--pin-key", metavar="KEY_ID", help="the id of the key that must have signed it")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    arguments = parser.parse_args()
    try:
        with arguments.package.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        print(f"cannot read {arguments.package}: {error.strerror}", file=sys.stderr)
        return 1
    report = verify_package(data, arguments.pin_key)
    print(json.dumps(report, indent=2) if arguments.json else _describe(report))
    return 0 if report["valid"] else 1


def _describe(report: Report) -> str:
    outcomes = {True: "ok", False: "FAILED", None: "not run"}
    checks = report["checks"]
    lines = [f"{check['name']:21} : {outcomes[check['ok']]:7}  {check['detail']}" for check in checks]
    passed = "VALID" if all(check["ok"] for check in checks) else "VALID SO FAR -- not every check ran"
    return "\n".join([*lines, f"{'result':21} : {passed if report['valid'] else 'INVALID'}"])


if __name__ == "__main__":
    sys.exit(main())
