package io.jccl.internal.settings;

import static io.jccl.internal.tuner.Planning.settings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.internal.algorithm.NamedAlgorithm;
import io.jccl.internal.schedule.Operator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HcclAlgoTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                                       | ''
          '    '                                   | ''
          level1:H-D_R                             | level0:NA;level1:H-D_R
          level2:ring;level1:NHR_V1;level0:NA      | level0:NA;level1:NHR_V1;level2:ring
          'le vel1 :pair wise '                    | level0:NA;level1:pairwise
          level1:null;level2:NA                    | ''
          level3:ring;level2:pipeline              | level0:NA;level2:pipeline
          level0:null;level1:fullmesh              | level0:null;level1:fullmesh
          scatter=level1:AHC                       | scatter=level0:NA;level1:AHC
          gather=level2:NB/reduce=level1:ring      | reduce=level0:NA;level1:ring/gather=level0:NA;level2:NB
          reduce=level2:ring/reduce=level1:H-D_R   | reduce=level0:NA;level1:H-D_R
          reduce=level1:ring/reduce=level0:NA      | ''
          """)
  void readsWhatHcclAccepts(String text, String effective) {
    Settings settings = settings("HCCL_ALGO=" + text);
    assertThat(settings.get(SettingsTable.HCCL_ALGO)).hasToString(effective);
    assertThat(settings.warnings()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          level0:NB;level1:ring      | level0:NA;level1:ring      | level0:NB is ignored
          level2:NB;level1:AHC_BROKE | level0:NA;level1:AHC_BROKE | level2:NB is ignored
          level2:NHR_V1              | ''                         | level2:NHR_V1 is ignored
          sendrecv=level1:ring       | ''                         | entry for sendrecv is ignored
          """)
  void warnsOfPartsThatHaveNoEffect(String text, String effective, String warning) {
    Settings settings = settings("HCCL_ALGO=" + text);
    assertThat(settings.get(SettingsTable.HCCL_ALGO)).hasToString(effective);
    assertThat(settings.warnings()).singleElement().asString().contains(warning);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          level1:nhr                   | unknown algorithm "nhr"; the nearest is NHR
          level2:RHD                   | unknown algorithm "RHD"; the nearest is H-D_R
          level0:NULL                  | unknown algorithm "NULL"; the nearest is null
          level1:NB:NB                 | unknown algorithm "NB:NB"
          'level1:ring\t'              | unknown algorithm "ring\\t"; the nearest is ring
          level1:Tree                  | it is chosen with MCCL_ALGO=Tree
          LEVEL2:ring                  | unknown level "LEVEL2"; the nearest is level2
          level4:ring                  | unknown level "level4"
          allgatherv=level1:NB         | unknown operator "allgatherv"; the nearest is allgather
          Reduce=level1:NB             | unknown operator "Reduce"; the nearest is reduce
          others=level1:NB             | unknown operator "others"
          NHR                          | "NHR" is not LEVEL:ALGORITHM
          level2:                      | nothing stands after ":" in "level2:"
          :NB                          | nothing stands before ":" in ":NB"
          level1:NB;                   | nothing stands after ";"
          ;level1:NB                   | nothing stands before ";"
          level1:NB;;level2:NB         | nothing stands between two ";"
          reduce=level1:NB/            | nothing stands after "/"
          /reduce=level1:NB            | nothing stands before "/"
          reduce=                      | nothing stands after "=" in "reduce="
          =level1:NB                   | nothing stands before "="
          level2:NB;level2:NB          | level2 is given twice
          level1:NB/level1:ring        | "level1:ring" is a second entry for all operators
          reduce=level1:NB/level1:ring | "level1:ring" is for all operators
          reduce=level0:null           | level0:null cannot be in an entry for one operator
          """)
  void refusesWhatHcclRefusesAndNamesThePart(String text, String cause) {
    assertThatThrownBy(() -> settings("HCCL_ALGO=" + text))
        .isInstanceOf(BadSettingException.class)
        .hasMessageContainingAll("HCCL_ALGO", cause);
  }

  @Test
  void anEntryGovernsTheVFormsOfItsOperator() {
    HcclAlgo algo =
        settings("HCCL_ALGO=alltoall=level1:pipeline/reducescatter=level1:NB")
            .get(SettingsTable.HCCL_ALGO);
    assertThat(algo.levelsFor(Operator.ALL_TO_ALL_VC).level1()).contains(NamedAlgorithm.PIPELINE);
    assertThat(algo.levelsFor(Operator.REDUCE_SCATTER_V).level1()).contains(NamedAlgorithm.NB);
    assertThat(algo.forces(Operator.ALL_GATHER_V)).isFalse();
  }
}
