// The DDR behind the HP ports, as docs/benchmarks.md states it, with the AXI rules checked.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <random>
#include <string>
#include <vector>

struct Settings {
  uint32_t latency, bytes_per_cycle, stall_percent, seed;
  int64_t failing_burst, failing_write;  // counted from 0, over all ports and over writes; answered with SLVERR
};

struct Memory {
  static constexpr uint32_t kLine = 32, kOutstanding = 8;
  struct Span { uint32_t address, size; uint8_t* data; };

  Settings settings;
  std::mt19937 random;
  std::vector<Span> spans;
  std::string violation;
  uint64_t now = 0, bytes_charged = 0;
  int64_t bursts = 0, writes = 0;
  uint32_t credit = 0;

  bool stalls() { return settings.stall_percent && random() % 100 < settings.stall_percent; }
  uint64_t due() { return now + settings.latency + (stalls() ? random() % (4 * settings.latency + 1) : 0); }
  void tick() { now++, credit = std::min(credit + settings.bytes_per_cycle, std::max(kLine, settings.bytes_per_cycle)); }
  void require(bool holds, const char* rule) { if (!holds && violation.empty()) violation = rule; }

  // The beat that opens a line pays for all of it.
  bool pay(uint32_t address, bool first) {
    if (!first && address % kLine) return true;
    if (credit < kLine) return false;
    credit -= kLine, bytes_charged += kLine;
    return true;
  }

  uint8_t* find(uint32_t address, uint32_t size) {
    for (auto& span : spans)
      if (address >= span.address && uint64_t(address) + size <= uint64_t(span.address) + span.size)
        return span.data + (address - span.address);
    require(false, "a burst lies outside every buffer");
    return nullptr;
  }
};

struct Burst {
  uint32_t address, beats, done = 0;
  uint64_t due = 0, words[16] = {};
  uint8_t* data;
  uint8_t response;

  Burst(Memory& memory, uint32_t start, uint32_t length, bool writes) : address(start), beats(length + 1) {
    memory.require(start % 8 == 0, "a burst is not aligned");
    memory.require(start / 4096 == (start + beats * 8 - 1) / 4096, "a burst crosses 4 KB");
    data = memory.find(start, beats * 8);
    bool fails = memory.bursts++ == memory.settings.failing_burst;
    fails |= writes && memory.writes++ == memory.settings.failing_write;
    response = fails || !data ? 2 : 0;
  }
};

// A channel's payload must hold from VALID until READY.
struct Stable {
  bool waiting = false;
  uint64_t held = 0;
  bool taken(Memory& memory, bool valid, bool ready, uint64_t payload) {
    memory.require(!waiting || (valid && payload == held), "a channel changed while it waited");
    waiting = valid && !ready, held = payload;
    return valid && ready;
  }
};

// sample() sees the wires before a clock edge, and drive() sets them after it.
// Reads take their data at the address and writes land at the response: the worst that AXI allows.
struct ReadPort {
  uint8_t &arvalid, &arready; uint32_t& araddr; uint8_t& arlen;
  uint8_t &rvalid, &rready; uint64_t& rdata; uint8_t &rresp, &rlast;
  std::deque<Burst> open{};
  Stable address{};
  bool beat_taken = false;

  void reset() { open.clear(), address = {}, arready = rvalid = 0; }

  void sample(Memory& memory) {
    if (address.taken(memory, arvalid, arready, uint64_t(araddr) << 4 | arlen)) {
      Burst& burst = open.emplace_back(memory, araddr, arlen, false);
      burst.due = memory.due();
      if (!burst.response) std::memcpy(burst.words, burst.data, burst.beats * 8);
    }
    beat_taken = rvalid && rready;
    if (beat_taken && ++open.front().done == open.front().beats) open.pop_front();
  }

  void drive(Memory& memory) {
    arready = open.size() < Memory::kOutstanding && !memory.stalls();
    if (beat_taken) rvalid = 0;
    if (rvalid || open.empty() || open.front().due > memory.now || memory.stalls()) return;
    Burst& burst = open.front();
    if (!memory.pay(burst.address + burst.done * 8, burst.done == 0)) return;
    rvalid = 1, rdata = burst.words[burst.done], rresp = burst.response, rlast = burst.done + 1 == burst.beats;
  }
};

struct WritePort {
  uint8_t &awvalid, &awready; uint32_t& awaddr; uint8_t& awlen;
  uint8_t &wvalid, &wready; uint64_t& wdata; uint8_t& wlast;
  uint8_t &bvalid, &bready, &bresp;
  std::deque<Burst> filling{}, answering{};
  Stable address{}, data{};
  bool beat_taken = false, response_taken = false;

  void reset() { filling.clear(), answering.clear(), address = data = {}, awready = wready = bvalid = 0; }

  void sample(Memory& memory) {
    if (address.taken(memory, awvalid, awready, uint64_t(awaddr) << 4 | awlen))
      filling.emplace_back(memory, awaddr, awlen, true);
    if ((beat_taken = data.taken(memory, wvalid, wready, wdata))) {
      Burst& burst = filling.front();
      burst.words[burst.done++] = wdata;
      memory.require(wlast == (burst.done == burst.beats), "WLAST does not match the burst's length");
      if (burst.done == burst.beats) burst.due = memory.due(), answering.push_back(burst), filling.pop_front();
    }
    if ((response_taken = bvalid && bready)) {
      Burst& burst = answering.front();
      if (!burst.response) std::memcpy(burst.data, burst.words, burst.beats * 8);
      answering.pop_front();
    }
  }

  void drive(Memory& memory) {
    awready = filling.size() + answering.size() < Memory::kOutstanding && !memory.stalls();
    if (beat_taken) wready = 0;
    if (!wready && wvalid && !filling.empty() && !memory.stalls())
      wready = memory.pay(filling.front().address + filling.front().done * 8, filling.front().done == 0);
    if (response_taken) bvalid = 0;
    if (!bvalid && !answering.empty() && answering.front().due <= memory.now) bvalid = 1, bresp = answering.front().response;
  }
};
