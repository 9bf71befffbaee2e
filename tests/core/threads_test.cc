#include "model_parser/platform/threads.h"

#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

TEST_CASE("a cgroup's quota is found in both versions, on a host and in a container") {
  const Folder root;
  const auto write = [&](const std::string& path, std::string_view text) {
    root.Write(path, ToBlob(text));
  };
  const auto cores = [&] { return platform::CgroupCores(root.Path()); };
  CHECK(!cores());

  SECTION("version 2") {
    write("proc/self/mountinfo",
          "24 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
          "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n");
    write("proc/self/cgroup", "0::/pod/app\n");
    write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    CHECK(!cores());
    write("sys/fs/cgroup/pod/app/cpu.max", "400000 100000\n");
    CHECK(cores() == 4);
    write("sys/fs/cgroup/pod/cpu.max", "125000 50000\n");
    CHECK(cores() == 3);
    write("proc/self/cgroup", "0::/\n");
    write("sys/fs/cgroup/cpu.max", "10000 100000\n");
    CHECK(cores() == 1);
  }
  SECTION("version 1, with the container's cgroup at the mount point") {
    write("proc/self/mountinfo",
          "40 36 0:35 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
          "41 36 0:33 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n");
    write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/ab\n0::/\n");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    CHECK(!cores());
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
    CHECK(cores() == 2);
    write("proc/self/cgroup", "4:cpu,cpuacct:/docker/abc\n");
    CHECK(!cores());
  }
}

}  // namespace
}  // namespace oarlock::testing
