#pragma once

namespace lbrsim::cli {

/// From here on, a signal that ends the process first removes its temporary files. Running out of
/// memory, or a mapped file that is cut short, ends it with a message and as bad input.
void prepare_for_sudden_end();

/// One more thing to do first at such an end, or null. It must be safe in a signal handler.
void set_last_duty(void (*duty)());

}  // namespace lbrsim::cli
