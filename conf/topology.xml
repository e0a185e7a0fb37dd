<!--
  A sample topology: 2 NUMA nodes, each with 2 GPUs and a NIC. See docs/topology.md.

    jccl topo conf/topology.xml               shows what it says
    MCCL_TOPO_DUMP_FILE=mine.xml jccl topo    writes your own machine's, to start from
    MCCL_TOPO_FILE=mine.xml                   puts a file in force

  A file may describe part of a machine. What it says wins, and detection fills in the rest.
-->
<system version="1" name="Sample server">
  <!-- A NUMA node. affinity is its cores, in hexadecimal words of 32 bits, highest first. -->
  <cpu numaid="0" affinity="0000ffff,0000ffff" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="143">
    <!-- A switch. Its bus id may be made up, as when a virtual machine hides the real one. -->
    <pci busid="ffff:ff:01.0" class="0x060400" link_speed="16 GT/s" link_width="16">
      <!-- A GPU is found by its bus id. sm is ten times its compute capability. -->
      <pci busid="0000:17:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
        <gpu dev="0" sm="80" gdr="1">
          <nvlink target="0000:18:00.0" count="12" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:18:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
        <gpu dev="1" sm="80" gdr="1">
          <nvlink target="0000:17:00.0" count="12" tclass="0x030200"/>
        </gpu>
      </pci>
      <!-- A NIC is found by its interface's name, or else by its bus id. speed is in Mbit/s. -->
      <pci busid="0000:19:00.0" class="0x020000" link_speed="16 GT/s" link_width="16">
        <nic>
          <net name="ens1" dev="0" speed="100000" gdr="1"/>
        </nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="1" affinity="ffff0000,ffff0000" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="143">
    <pci busid="ffff:ff:02.0" class="0x060400" link_speed="16 GT/s" link_width="16">
      <pci busid="0000:b1:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
        <gpu dev="2" sm="80" gdr="1"/>
      </pci>
      <!-- Behind a second switch, so PXB from the others. -->
      <pci busid="ffff:ff:03.0" class="0x060400" link_speed="16 GT/s" link_width="8">
        <pci busid="0000:b2:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
          <gpu dev="3" sm="80" gdr="1"/>
        </pci>
      </pci>
      <pci busid="0000:b3:00.0" class="0x020000" link_speed="16 GT/s" link_width="16">
        <nic>
          <net name="ens2" dev="1" speed="100000" gdr="1"/>
        </nic>
      </pci>
    </pci>
    <!-- A virtual interface hangs from its NUMA node. At 1 Gbit/s it gets no channel. -->
    <nic>
      <net name="mgmt0" dev="2" speed="1000" gdr="0"/>
    </nic>
  </cpu>
</system>
