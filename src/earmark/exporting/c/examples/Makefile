# make host                         the example for this computer
# make cortex_m4.elf                the Cortex-M4F image and its linker map
# make qemu CLIPS="a.raw b.raw"     label clips with that image in QEMU
# make qemu STREAMS="a.raw"         find events with it
# make qemu-riscv32 STREAMS="a.raw" either job on a 32-bit RISC-V
# TARGET_FLAGS go to the cross compilers: with -DEARMARK_PLAIN_C, the Cortex-M4 does without its DSP instructions.

LIBRARY = ../earmark.c ../earmark_frontend.c
HEADERS = $(wildcard ../earmark*.h)
EMULATED = emulated.c emulated.h $(LIBRARY) $(HEADERS)
FLAGS = -std=c99 -O2 -Wall -Wextra -I..
M4_FLAGS = -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -ffunction-sections -fdata-sections
RISCV_FLAGS = -march=rv32imac -mabi=ilp32 -ffreestanding -nostdlib -Wl,--no-relax,--no-warn-rwx-segments
JOBS = $(strip $(CLIPS) --events $(STREAMS))

all: host cortex_m4.elf

host: host.c $(LIBRARY) $(HEADERS)
	$(CC) $(FLAGS) $(CFLAGS) host.c $(LIBRARY) -o $@

cortex_m4.elf: cortex_m4.c cortex_m4.ld $(EMULATED)
	arm-none-eabi-gcc $(FLAGS) $(M4_FLAGS) $(TARGET_FLAGS) -nostartfiles --specs=nano.specs -T cortex_m4.ld \
		-Wl,--gc-sections,-Map=cortex_m4.map $(filter %.c,$^) -o $@

riscv32.elf: riscv32.c $(EMULATED)
	riscv64-unknown-elf-gcc $(FLAGS) $(RISCV_FLAGS) $(TARGET_FLAGS) $(filter %.c,$^) -lgcc -o $@

qemu: cortex_m4.elf
	qemu-system-arm -machine mps2-an386 -display none -serial none -monitor none -nic none -icount shift=0 \
		-chardev stdio,id=console -semihosting-config enable=on,chardev=console -kernel $< -append "$(JOBS)"

qemu-riscv32: riscv32.elf
	qemu-riscv32 $< $(JOBS) 2>&1

.PHONY: all qemu qemu-riscv32
