#pragma once

// Results in the form that release 0.1.0 saved, with made-up figures. Every later release must open them,
// so add to this file and never change it.

namespace isoctx::test {

inline constexpr const char* saved_comparison = R"({
  "schema": 1, "version": "0.1.0", "date": "2027-01-02T10:00:00Z", "device": "Some GPU",
  "driver": "580.0, CUDA 13.0", "mps": true, "settings": {"wait": "spin"},
  "input": {"file": "a.mtx", "rows": 3, "cols": 3, "entries": 7, "norm": 2.5},
  "cells": [
    {"workload": "harmonic", "model": "shared", "threads": 4, "seconds": 0.002, "spread": 0.0001,
     "setup_seconds": 0.25, "cpu_seconds": 0.008, "device_bytes": 536870912, "error": 1e-16, "correct": true,
     "items": 64, "item_name": "products", "problem": "64 products", "note": ""},
    {"workload": "harmonic", "model": "isolated", "threads": 4, "seconds": null, "spread": null,
     "setup_seconds": null, "cpu_seconds": null, "device_bytes": null, "error": null, "correct": false,
     "items": 64, "item_name": "products", "problem": "64 products", "note": "timed out"},
    {"workload": "harmonic", "model": "cpu", "threads": 4, "seconds": 0.01, "spread": 0.0,
     "setup_seconds": 0.02, "cpu_seconds": 0.04, "device_bytes": null, "error": 0.0, "correct": true,
     "items": 64, "item_name": "products", "problem": "64 products", "note": ""}]
})";

inline constexpr const char* saved_benchmark = R"({
  "schema": 1, "version": "0.1.0", "date": "2027-01-02T10:00:00Z", "device": "Some GPU",
  "driver": "580.0, CUDA 13.0", "mps": false, "settings": {},
  "rows": [
    {"id": "lu.4", "unit": "s", "ours": 2e-05, "ours_spread": 0.0, "baseline": 8e-05, "baseline_spread": 0.0,
     "ratio": 4.0, "target": 5.0, "correct": true, "limit": "memory", "limit_share": 0.5,
     "baseline_label": "cuBLAS", "note": ""},
    {"id": "lu.queued.32", "unit": "1/s", "ours": 2000000.0, "ours_spread": 0.0, "baseline": 800000.0,
     "baseline_spread": 0.0, "ratio": 2.5, "target": 2.0, "correct": true, "limit": "", "limit_share": null,
     "baseline_label": "OpenBLAS", "note": ""},
    {"id": "harmonic.circuit", "unit": "s", "ours": null, "ours_spread": null, "baseline": null,
     "baseline_spread": null, "ratio": null, "target": 2.0, "correct": null, "limit": "", "limit_share": null,
     "baseline_label": "", "note": "needs --matrix FILE"}]
})";

inline constexpr const char* saved_audit = R"json({
  "schema": 1, "version": "0.1.0", "date": "2027-01-02T10:00:00Z", "device": "Some GPU",
  "driver": "580.0, CUDA 13.0", "mps": false, "settings": {},
  "program": "./solver in.dat", "ending": "exit status 0", "recommended_model": "light",
  "command": "isoctx run --model light -- ./solver in.dat", "unseen": ["Globals of one module."],
  "findings": [
    {"kind": "global", "symbol": "table<float>", "threads": [1, 3], "detail": "They wrote different values.",
     "call_sites": ["fill(int)+0x10", "main+0x20"], "advice": "Run it under light."}]
})json";

}  // namespace isoctx::test
