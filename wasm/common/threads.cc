// The pool as js/loader/ sees it. These are plain exports, because a worker has no Embind.
#include <emscripten/em_js.h>
#include <emscripten/em_macros.h>

#include <cstdint>

#include "src/core/buffer.h"
#include "wasm/common/pool.h"

using lanefold::Pool;
using lanefold::ThreadPool;

// The methods of `Workers`, in js/loader/workers.ts.
EM_JS(void, lanefold_recruit, (), { Module.workers().recruit(); })
EM_JS(bool, lanefold_is_deserted, (uint32_t round), { return Module.workers().isDeserted(round); })
EM_JS(void, lanefold_fail, (), { Module.workers().fail(); })

extern "C" {

EMSCRIPTEN_KEEPALIVE void lanefold_open(bool may_sleep) {
  Pool()->Open({.recruit = [] { lanefold_recruit(); },
                .is_deserted = [](uint32_t round) { return lanefold_is_deserted(round); },
                .fail = [] { lanefold_fail(); },
                .may_sleep = may_sleep});
}

// Returns whether the worker must go on with a new instance. A negative patience has no end.
EMSCRIPTEN_KEEPALIVE bool lanefold_serve(int32_t patience_ms) {
  const int64_t patience = patience_ms < 0 ? ThreadPool::kForever : patience_ms * int64_t{1000000};
  return Pool()->Serve(patience) == ThreadPool::Leaving::kOutgrown;
}

EMSCRIPTEN_KEEPALIVE void lanefold_stop() { Pool()->Stop(); }

EMSCRIPTEN_KEEPALIVE void lanefold_abandon() {
  Pool()->Abandon();
  lanefold::core::Buffer::FreeAbandoned();
}
}
