#pragma once

#include "binary/symbols/file_search.hpp"

namespace lbrsim::cli {

/// Fetches through elfutils' client from the servers in DEBUGINFOD_URLS. The client is loaded only
/// here, since it brings libcurl and some thirty more libraries.
///
/// Throws an InputError if no server is named, and an UnavailableError if there is no client.
binary::FetchFile debuginfod_fetcher();

}  // namespace lbrsim::cli
