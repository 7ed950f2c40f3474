#pragma once

#include <boost/exception_ptr.hpp>
#include <boost/thread/future.hpp>
#include <exception>

namespace isoctx {

/// Boost's future, under whichever name and features the including program's BOOST_THREAD_VERSION selects:
/// from 4 on it has `then`. Only header code touches it, so the compiled library does not depend on that.
template <class T>
using Future = boost::BOOST_THREAD_FUTURE<T>;

namespace detail {

/// Unlike boost::current_exception, which slices classes derived from the standard ones, keeps the type.
template <class T>
void set_exception(boost::promise<T>& promise, const std::exception_ptr& error) {
  promise.set_exception(boost::copy_exception(boost::exception_detail::std_exception_ptr_wrapper{error}));
}

}  // namespace detail
}  // namespace isoctx
