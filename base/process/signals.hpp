#pragma once

namespace lbrsim {

/// Gives `signal` a handler, SIG_IGN or SIG_DFL for this process alone: the programs that it starts
/// still get what it inherited. This is for a program's main to call, never for a library.
void set_own_disposition(int signal, void (*handler)(int));

/// Whether `signal` was ignored before `set_own_disposition` changed it, as SIGHUP is under nohup.
bool was_inherited_as_ignored(int signal);

/// Between a fork and its exec: drops our handlers, and ignores exactly what we inherited as
/// ignored.
void restore_inherited_dispositions();

}  // namespace lbrsim
