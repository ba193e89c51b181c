// Clocks the engine against the memory model. Python calls these functions through ctypes.
#include <memory>

#include "Vzy_engine.h"
#include "Vzy_engine___024root.h"
#include "memory_model.h"

#define READ_PORT(p) \
  ReadPort{top.p##_arvalid, top.p##_arready, top.p##_araddr, top.p##_arlen, top.p##_rvalid, \
           top.p##_rready,  top.p##_rdata,   top.p##_rresp,  top.p##_rlast}

struct Event { uint32_t cycle; uint16_t started, done; };  // a bit for each unit

struct Engine {
  Memory memory;
  std::unique_ptr<VerilatedContext> context;
  Vzy_engine top;
  ReadPort reads[3] = {READ_PORT(m0_axi), READ_PORT(m2_axi), READ_PORT(m1_axi)};
  WritePort write{top.m1_axi_awvalid, top.m1_axi_awready, top.m1_axi_awaddr, top.m1_axi_awlen,
                  top.m1_axi_wvalid,  top.m1_axi_wready,  top.m1_axi_wdata,  top.m1_axi_wlast,
                  top.m1_axi_bvalid,  top.m1_axi_bready,  top.m1_axi_bresp};
  std::vector<Event> events;
  int first_port = 0;

  static VerilatedContext* powered_up(uint32_t seed) {
    auto* context = new VerilatedContext;
    context->threads(1), context->fatalOnError(false);
    context->randReset(2), context->randSeed(seed % 1000000 + 1);  // nothing may rely on power-up values
    return context;
  }

  explicit Engine(Settings settings)
      : memory{settings, std::mt19937(settings.seed)}, context(powered_up(settings.seed)), top(context.get()) {
    top.s_axi_awvalid = top.s_axi_wvalid = top.s_axi_arvalid = top.clk_i = top.clk_fast_i = 0;
    top.s_axi_bready = top.s_axi_rready = 1, top.s_axi_wstrb = 15;
    reset();
  }

  // The system's reset, which the interconnect shares: what was on the bus is lost.
  void reset() {
    for (auto& port : reads) port.reset();
    write.reset();
    top.rst_i = 1, top.eval();
    for (int cycle = 0; cycle < 16; cycle++) clock();
    top.rst_i = 0, top.eval();
    context->gotError(false), context->gotFinish(false);
  }

  void edge(bool core, bool fast) { top.clk_i = core, top.clk_fast_i = fast, top.eval(); }
  void clock() { edge(1, 1), edge(1, 0), edge(0, 1), edge(0, 0); }

  void cycle() {
    for (auto& port : reads) port.sample(memory);
    write.sample(memory);
    auto* inside = top.rootp;
    uint16_t started = inside->zy_engine__DOT__offered & inside->zy_engine__DOT__ready;
    if (started || inside->zy_engine__DOT__done) events.push_back({uint32_t(memory.now), started, inside->zy_engine__DOT__done});
    edge(1, 1), edge(1, 0), edge(0, 1);
    memory.tick();
    // The ports take turns at first call on the bandwidth.
    for (int turn = 0, first = first_port; turn < 4; turn++) {
      int port = (first + turn) % 4;
      uint64_t before = memory.bytes_charged;
      port == 3 ? write.drive(memory) : reads[port].drive(memory);
      if (memory.bytes_charged != before) first_port = port + 1;
    }
    edge(0, 0);
    memory.require(!context->gotError(), "an assertion in the RTL failed");
  }
};

extern "C" {
Engine* zy_create(Settings settings) { return new Engine(settings); }
void zy_destroy(Engine* engine) { delete engine; }
void zy_reset(Engine* engine) { engine->reset(); }
void zy_configure(Engine* engine, Settings settings) {
  engine->memory.settings = settings, engine->memory.bursts = engine->memory.writes = 0;
}
void zy_map(Engine* engine, uint32_t address, uint32_t size, uint8_t* data) { engine->memory.spans.push_back({address, size, data}); }
const char* zy_violation(Engine* engine) { return engine->memory.violation.c_str(); }

void zy_traffic(Engine* engine, int64_t counts[3]) {
  counts[0] = engine->memory.bursts, counts[1] = engine->memory.writes;
  counts[2] = engine->write.filling.size() + engine->write.answering.size();
  for (auto& port : engine->reads) counts[2] += port.open.size();
}

void zy_write(Engine* engine, uint32_t offset, uint32_t value) {
  auto& top = engine->top;
  top.s_axi_awaddr = offset, top.s_axi_wdata = value, top.s_axi_awvalid = top.s_axi_wvalid = 1;
  while (!top.s_axi_bvalid) engine->cycle();
  top.s_axi_awvalid = top.s_axi_wvalid = 0;
  engine->cycle();
}

uint32_t zy_read(Engine* engine, uint32_t offset) {
  auto& top = engine->top;
  top.s_axi_araddr = offset, top.s_axi_arvalid = 1;
  while (!top.s_axi_rvalid) engine->cycle();
  top.s_axi_arvalid = 0;
  engine->cycle();
  return top.s_axi_rdata;
}

bool zy_run(Engine* engine, uint32_t cycles) {
  while (cycles-- && !engine->top.interrupt_o) engine->cycle();
  return engine->top.interrupt_o;
}

// Copies out and forgets the events so far, if there is room; either way, says how many they were.
size_t zy_events(Engine* engine, Event* into, size_t room) {
  size_t count = engine->events.size();
  if (count <= room) std::copy_n(engine->events.begin(), count, into), engine->events.clear();
  return count;
}
}
