#include "cli/common/perf_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text/text.hpp"

namespace lbrsim::cli {
namespace {

struct LackedFlags {
  std::string_view command;
  /// With blanks between.
  std::string_view flags;
  std::string_view advice;

  bool has(std::string_view own_command, std::string_view flag) const {
    return command == own_command && std::ranges::count(split_list(flags, ' '), flag) > 0;
  }
};

/// Those that have something near them here come first. Then all that perf 6.1 or 6.12 has.
constexpr auto lacked_flags = std::to_array<LackedFlags>({
    {"report", "--tui --gtk", "'lbrsim top -i FILE' browses a capture"},
    {"report", "--itrace", "'lbrsim script --itrace' prints a trace"},
    {"report", "--stats", "'lbrsim doctor FILE' sums up a capture"},
    {"report", "--tasks --mmaps", "script has --show-task-events and --show-mmap-events"},
    {"report", "-k --vmlinux", "the kernel's symbols come from --kallsyms"},
    {"script", "-k --vmlinux", "the kernel's symbols come from --kallsyms"},
    {"script", "--call-trace --call-ret-trace", "try --itrace=cr -F +callindent"},
    {"record", "-a --all-cpus -C --cpu", "it records a program or a process"},
    {"top", "--tui", "a terminal gets that view by itself"},
    {"report",
     "-D -H -I -M -T -k -m -p -v -w -x --addr2line --asm-raw --column-widths --demangle-kernel "
     "--disable-order --disassembler-style --dump-raw-trace --exclude-other --full-source-path "
     "--group-sort-idx --hierarchy --ignore-callees --ignore-vmlinux --itrace --mem-mode --mmaps "
     "--modules --ns --objdump --parent --percent-type --prefix --prefix-strip --pretty "
     "--raw-trace --samples --show-cpu-utilization --show-info --show-on-off-events "
     "--show-ref-call-graph --skip-empty --socket-filter --source --stats --stdio-color "
     "--switch-off --switch-on --tasks --threads --time-quantum --total-cycles --tui --verbose "
     "--vmlinux"},
    {"script",
     "-D -I -L -a -d -g -k -l -s -v --Latency --addr-range --addr2line --all-cpus "
     "--call-ret-trace --call-trace --debug-mode --demangle-kernel --dlarg --dlfilter "
     "--dump-raw-trace --dump-unsorted-raw-trace --full-source-path --gen-script "
     "--graph-function --guest-code --guestkallsyms --guestmodules --guestmount --guestvmlinux "
     "--insn-trace --list --list-dlfilters --max-blocks --per-event-dump --script "
     "--show-bpf-events --show-cgroup-events --show-info --show-kernel-path --show-lost-events "
     "--show-namespace-events --show-on-off-events --show-round-events --show-switch-events "
     "--show-text-poke-events --stop-bt --switch-off --switch-on --verbose --vmlinux --xed"},
    {"record",
     "-B -C -D -G -I -N -P -R -S -T -W -a -d -i -k -n -q -r -s -t -u -v -z --affinity --aio "
     "--all-cgroups --all-cpus --all-kernel --all-user --aux-sample --buildid-all --buildid-mmap "
     "--cgroup --clang-opt --clang-path --clockid --code-page-size --compression-level --control "
     "--cpu --data --data-page-size --debuginfod --delay --dry-run --exclude-perf --filter "
     "--group --intr-regs --kcore --kernel-callchains --max-size --mmap-flush --namespaces "
     "--no-bpf-event --no-buffering --no-buildid --no-buildid-cache --no-inherit --no-samples "
     "--num-thread-synthesize --off-cpu --overwrite --per-thread --phys-data --proc-map-timeout "
     "--quiet --raw-samples --realtime --running-time --sample-cpu --sample-identifier "
     "--setup-filter --snapshot --stat --strict-freq --switch-events --switch-max-files "
     "--switch-output --switch-output-event --synth --tail-synthesize --threads --tid "
     "--timestamp --timestamp-boundary --timestamp-filename --transaction --uid "
     "--user-callchains --verbose --vmlinux --weight"},
    {"top",
     "-C -D -G -H -K -M -U -f -k -n -r -u -v -w --addr2line --all-cgroups --asm-raw "
     "--branch-history --cgroup --column-widths --count-filter --demangle-kernel "
     "--disassembler-style --dump-symtab --fields --filter --force --group --group-sort-idx "
     "--hide_kernel_symbols --hide_user_symbols --hierarchy --ignore-callees --ignore-vmlinux "
     "--namespaces --no-bpf-event --no-inherit --num-thread-synthesize --objdump --overwrite "
     "--percentage --prefix --prefix-strip --proc-map-timeout --raw-trace --realtime "
     "--show-nr-samples --show-on-off-events --show-total-period --source --switch-off "
     "--switch-on --sym-annotate --tui --uid --verbose --vmlinux"},
    {"inject",
     "-B -b -j -k -s -v --build-ids --buildid-all --guest-data --guestmount --ignore-vmlinux "
     "--itrace --jit --known-build-ids --mmap2-buildid-all --mmap2-buildids --sched-stat --strip "
     "--verbose --vm-time-correlation --vmlinux"},
});

}  // namespace

void refuse_flag_of_perf(std::string_view command, std::string_view flag) {
  // A short flag may have its value attached, and perf can negate any long one.
  if (!flag.starts_with("--")) flag = flag.substr(0, 2);
  const std::string plain = flag.starts_with("--no-") ? "--" + std::string(flag.substr(5)) : "";
  for (const LackedFlags& lacked : lacked_flags) {
    if (!lacked.has(command, flag) && !lacked.has(command, plain)) continue;
    throw InputError(fmt::format("'{}' is a flag of perf {} that lbrsim lacks; {}", flag, command,
                                 lacked.advice.empty()
                                     ? fmt::format("see 'lbrsim {} --help'", command)
                                     : std::string(lacked.advice)));
  }
}

}  // namespace lbrsim::cli
